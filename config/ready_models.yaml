# The tables from which `breastcad run ready_models` builds the models that ship in the package.
# Put the data in the folder `data`, or link it there. Each model's card describes its tables.

ready_models:
  mri:
    crops: data/mri-crops/crops.csv
