# On top of the defaults: fine-tune the ready model of each branch that has input, on CPUs or GPUs.
# The MRI model brings its own `detector` settings.

mri:
  training:
    start_from: ready
    epochs: 10
    batch_size: 8
    crop: 0.4
    learning_rate: 0.0005
    pretrained: false

mammography:
  training:
    start_from: ready
    steps: 600
    require_gpus: false
