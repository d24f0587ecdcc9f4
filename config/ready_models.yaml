# The tables from which `breastcad run ready_models` builds the models that ship in the package.
# Put the data in the folder `data`, or link it there. Each model's card describes its tables.

ready_models:
  mri:
    crops: data/mri-crops/crops.csv
    scans: data/mri-scans  # unpacked
  mammography:
    sources:
      CBIS-DDSM:
        pairs: data/cbis/pairs.csv
        masses: data/cbis/masses.csv
        hold_out: 8
        auxiliary: [shape, margins, birads]
      CDD-CESM: {pairs: data/cdd/pairs.csv, masses: data/cdd/masses.csv, hold_out: 3}
      MCBD: {pairs: data/mcbd/pairs.csv, masses: data/mcbd/breasts.csv, hold_out: 3}
    # Its terms are for research alone, so nothing is trained or fitted on it.
    reference:
      mini-MIAS: {pairs: data/mias/pairs.csv, masses: data/mias/masses.csv, hold_out: 1}
