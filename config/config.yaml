# The defaults: the best method we know. `make reference` writes this file.
# Put your own settings in a config.yaml in the working folder; they win over these.

# Seeds the splits, the models and the bootstrap.
seed: 0
# `study`: a study that has begun to train keeps the defaults of the release that began it.
# `latest`: it takes this release's, and trains again whatever they change.
defaults: study
# Go on although patients on whom the study was trained have left the archive. Give it for one run,
# with `--config accept_departures=true`.
accept_departures: false
# One modality's saved model, to apply instead of training. `breastcad predict` sets it.
predict_with: null
# The score from which its findings count, in place of the model's threshold.
predict_threshold: null

# The MRI branch. It runs when `images` or `scans` is set.
mri:
  # Any tree of DICOM files, or of NIfTI or NRRD files named `<patient>_0000` (pre-contrast),
  # `<patient>_0001` (first post-contrast) and so on. A 4D file is named `<patient>`.
  images: null
  # In place of `images`, a table of NIfTI or NRRD files: `patient, pre, post1, post2` and so on,
  # and optionally `study`, `mask` and `segment`.
  scans: null
  # The radiologists' boxes, in the columns of Duke's table: xlsx or CSV. A row with no box says
  # that the study was read, and is free of lesions.
  boxes: null
  # The lesions' masks: a folder of `<patient>.nii.gz`, `<patient>.nrrd` or DICOM SEG files, or a
  # table of `patient, mask` and optionally `segment` and `study`.
  masks: null
  # A table of `patient, series_number, role` that overrules the roles read from the headers.
  roles: null
  # What becomes of a study with no box or mask. Set `lesion-free` only if all were read.
  unmarked: exclude
  # How many patient-wise folds to train and test.
  folds: 10
  # A table with a row a patient, such as Duke's clinical workbook. It gives the cohort table,
  # results by group, and the patients who have cancer outside their boxes.
  patients: null
  # Columns of `patients` to report even though few patients share their values. Otherwise such
  # columns are left out, because they could identify a patient.
  patient_columns: []
  # Names, each with its overrides of `folds`, `split`, `funnel`, `detector` and `training`. Null
  # drops an experiment that an earlier file set. Without any there is one, `default`.
  experiments: {}

  # How a study becomes images. All experiments of a results folder share it.
  preparation:
    # `enhancement`: one image a slice, whose channels are the pre-contrast phase, the first post-
    # contrast phase and their difference. `post-contrast`: one grey image for each slice of each
    # post-contrast phase.
    channels: enhancement
    # `volume`: one scale for the study, set by its brightest tissue. `slice`: each image is scaled
    # by its own brightest pixel.
    normalise: volume
    # `optional` admits a study whose dynamic series are not fat-suppressed.
    fat_suppression: required
    # `anatomy`: search the breasts, the axillae and the chest wall, give each finding its site and
    # position, and weigh its score by its site and the background enhancement. `breast`: search
    # them within a geometric mask, and do no more. `none`: search whole slices.
    mask: anatomy
    # `correct`: register the other phases to the first post-contrast one, which is not changed.
    motion: correct

  # Which patients train, validate and test.
  split:
    # Instead of `folds`: the share of patients in one test set, such as 0.2 or 56/922.
    holdout: null
    # Instead of `folds` and `holdout`: your own splits, as `patient, set` and optionally `fold`.
    table: null
    # The share of each fold's training patients that is set aside to choose the threshold and a
    # sweep's winner. With 0, or under 12 patients to take it from, training patients choose.
    validation: 0.1
    # Make every test set the same size. The patients left over then always train.
    equal_folds: false

  # Which slices of the training patients the detector learns from.
  funnel:
    # Of a lesion's n slices, train on the central ceil(n · a · ln b). If false, on all.
    enabled: true
    # The funnel's factor.
    a: 0.75
    # The number whose logarithm the funnel takes.
    b: 1.9625
    # How many lesion-free slices to train on for each slice with a lesion.
    lesion_free: 2.0
    # Slices this close to a lesion's box never count as free of it.
    margin_mm: 5.0
    # Whether every lesion has a box. If false, the rest of a marked breast is not trained on as
    # healthy, unless `patients` says that she has no other cancer.
    all_marked: false

  # The detector's network.
  detector:
    # `faster_rcnn` sees each slice alone. `unet`, the ready detector's, also sees its neighbours
    # and the background enhancement. Of the keys below, it reads only `pixel_mm` (1.2 if null).
    architecture: faster_rcnn
    # `resnet18`, `resnet50`, `inception_resnet_v2`, or `small_resnet` for CPUs.
    backbone: resnet18
    # The side to which the network resizes a slice. Boxes stay in the prepared pixels.
    input_px: 448
    # The size of the network's pixels. A slice is then searched in windows `input_px` wide, so a
    # lesion has one size whatever the field of view. With null, it is resized to `input_px`.
    pixel_mm: null
    # The feature pyramid has strides from 4 to 2 to this power.
    max_level: 5
    # The width of the pyramid and of the proposal network.
    pyramid_channels: 96
    # The side of a level's smallest anchor, in that level's strides.
    anchor_strides: 2.5
    # Anchor sizes from one level to the next. Each is square, twice as tall and twice as wide.
    anchor_scales: 2
    # The regions of a slice that the second stage judges.
    proposals: 64
    # The second stage's convolutions, before its dense layer.
    head_convolutions: 0
    # The width of that dense layer.
    head_units: 512

  # How the detector is trained.
  training:
    # Batches to train on. For a length in steps alone, set `epochs` to null.
    steps: null
    # Images a step, over all GPUs together.
    batch_size: 64
    # The peak, from which the rate falls to zero along a cosine.
    learning_rate: 0.0004
    # The share of the steps over which the rate rises to its peak.
    warmup: 0.03
    # Start the backbone from ImageNet weights, which are fetched from the Hugging Face hub.
    pretrained: true
    # Instead of the hub: a folder with the backbone's `model.safetensors`, as timm publishes.
    weights_folder: null
    # The model to fine-tune: an earlier run's `results` or `models` folder, or `ready`.
    start_from: null
    # On GPUs that support it (A100 and later), compute in bfloat16, with weights in float32.
    mixed_precision: true
    # On GPUs, compile each one's forward and backward pass.
    xla: true
    # Stop a job that asked the scheduler for GPUs and finds none. If false, it uses CPUs.
    require_gpus: true
    # The time between checkpoints. Changing it re-runs nothing.
    checkpoint_seconds: 600
    # Passes over the training images. Training ends at this or at `steps`, whichever is first.
    epochs: 60.0
    # The side of the window that is cut from a training slice, as a share of the slice's.
    crop: 1.0
    # `adam`, or `momentum`: gradient descent with a momentum of 0.9.
    optimizer: adam
    # For new weights: each layer's `standard` one, or `uniform` within ±√(3 / its inputs).
    initialisation: standard

    # Random changes to each training image. The boxes follow the pixels.
    augmentation:
      # The chance of swapping left and right.
      flip_horizontal: 0.5
      # The chance of swapping front and back.
      flip_vertical: 0.5
      # The chance of a quarter turn.
      rotate_90: 0.0
      # The most that is added or taken away, as a share of white.
      brightness: 0.01
      # The limits of the factor on each pixel's distance from the mean.
      contrast: [0.55, 1.8]
      # The limits of a further factor on each channel, as scanners and contrast agents differ.
      channel_gain: [0.8, 1.25]
      # The most that patches of tissue are lightened and darkened, as the SD of a log factor.
      mottle: 0.2
      # The limits of the magnification.
      zoom: [0.7, 1.6]

  # How findings are scored.
  scoring:
    # Set the threshold to mark the cancer of this share of the patients who have one, in place of
    # the rule by false findings.
    sensitivity: null
    # Set the threshold to leave this share of the patients without a lesion with no finding, in
    # place of the rule by false findings.
    specificity: null
    # Under the default rule, a study that starts from a trained model keeps near that model's
    # threshold, which counts as this many patients. With 0, the study's patients alone decide.
    ready_weight: 30
    # The false findings a scan at which the threshold is set and experiments are compared.
    false_per_scan: 1.0
    # In the paper's metrics, the score from which a slice's top box counts.
    slice_score: 0.5
    # Raise the threshold past the false findings that gain no lesion in the tuning patients.
    raise_threshold: true
    # What gives a finding its size, slices and centre: its `outline`, or the detector's `box`.
    extent: outline

    # How boxes on slices become scored 3D findings.
    linking:
      # A finding this deep earns 63 % of its boxes' score, and one three times as deep 95 %.
      depth_mm: 12.0
      # A finding loses score once it is this many times as deep as it is wide. Without a breast
      # mask, 1.25 ranks the aorta down.
      max_elongation: null
      # The most findings that a scan reports, counting those below the threshold.
      max_findings: 20

# The mammography branch. It runs when `images` or `pairs` is set.
mammography:
  # A tree of DICOM files.
  images: null
  # Instead of `images`: a table of recent and prior images.
  pairs: null
  # The radiologists' marks, unless the tree holds them.
  masses: null
  # A table in the format of `pairs`, whose rows overrule the pairs that were found.
  pairings: null
  # A table with a row for each `patient`, which gives the cohort table. Its column `density` groups
  # the contrast ratios.
  patients: null
  # Columns of `patients` to report even though few patients share their values. Otherwise such
  # columns are left out, because they could identify a patient.
  patient_columns: []
  # How patients are held out: a number of folds, `leave-one-patient-out`, a list of these, or a
  # list under each of `round_1` and `round_2`. The first of a list gives findings.csv.
  folds: 10
  # How many jobs share the folds' training. It changes no result.
  jobs: 1

  # How marks are drawn on the `*_GT.jpg` files of a tree in the Zenodo layout.
  overlay_colours:
    # The colour in which benign masses are outlined.
    benign: green
    # The colour in which suspicious masses are outlined.
    suspicious: red

  # Which patients train and test, where that is not by `folds`.
  split:
    # Instead of `folds`: the share of patients in one test set, such as 0.2 or 56/922.
    holdout: null
    # Instead of `folds` and `holdout`: your own splits, as `patient, set` and optionally `fold`.
    table: null

  # From a pair of mammograms to regions with features.
  subtraction:
    # What to compute and compare: `subtraction`, and optionally `temporal_analysis` (the recent
    # image's features minus the prior's) and `recent_only` (no prior at all).
    methods: [subtraction]
    # The size of the pixels that are worked on, which every `_px` setting counts. Null: those of
    # the recent image.
    pixel_mm: 0.4
    # A folder from `breastcad train-network`, or a saved model's. Null: the ready model's.
    network: null
    # How a region is called new, grown or stable. `cautious` and `template` match it in the prior
    # and let a network judge; the first says `uncertain` unless it is sure. `contrast` compares the
    # registered prior, gives no diameter and is never `uncertain`.
    change: cautious

    # The paper's preprocessing of both images. Off by default: it erases some masses.
    enhancement:
      # CLAHE's clip limit, as a share of a tile's pixels (scikit-image's sense). Null: no CLAHE.
      clahe_clip: null
      # Intensities from 0 to 1 are raised to this power.
      gamma: 1.0
      # Subtract whatever is bright and connected to the image's edge, such as the muscle.
      remove_border: false

    # Registering the prior to the recent image.
    registration:
      # `anatomical` starts from the breasts' outlines, refines from coarse to fine and cannot fold.
      # `demons` is Thirion's algorithm on the enhanced images.
      method: anatomical
      # For `demons`: iterations at each level. Each level doubles the last, up to full size.
      demons_iterations: [100, 50, 20]
      # For `demons`: the SD of the Gaussian that smooths the field after each iteration.
      demons_smoothing_px: 2.0
      # Bring the registered prior to the recent image's grey levels before subtracting.
      match_intensities: true

    # Finding the regions that may be masses.
    segmentation:
      # `network` takes the mass network's detections, and adds its scores to the features. `blobs`
      # searches the recent image and the subtraction at every size of mass. `network_and_blobs`
      # does both. `otsu` thresholds the subtraction.
      method: network
      # The rim below the skin line in which nothing is searched for.
      skin_mm: 2.0
      # How many candidates to keep in an image. `otsu` keeps all.
      most_regions: 40
      # For `otsu`: the weight k of the unsharp mask.
      unsharp_amount: 0.5
      # For `otsu`: the radius of the erosion that removes specks.
      erode_px: 2
      # For `otsu`: the radius of the closing that joins a mass's parts.
      close_px: 10

    # Measuring each region.
    features:
      # Measure the paper's 96 features of shape, intensity and texture. The default classifiers
      # read none of them. They are also measured if there would otherwise be no features.
      paper: false
      # Where the paper's 96 features are measured. A stable mass shows only in the recent image.
      image: recent
      # The distances d1, d2 and d3 of the co-occurrence features.
      glcm_offsets_px: [2, 5, 9]
      # Levels between a region's darkest and brightest pixel, for co-occurrence and entropy.
      grey_levels: 32
      # Measure convergence, contrast, margin, spiculation and position: `mass_*`.
      extra: true
      # Measure those of `mass_*` and `network_*` that compare with the prior.
      temporal: true

  # Training or fine-tuning the mass network in each fold. It is off until `steps` is set.
  training:
    # Batches for each detector and classifier: about 6000 from ImageNet's weights, and 600 to fine-
    # tune. With null, a study trains no network.
    steps: null
    # Windows or crops a step, over all GPUs together.
    batch_size: 16
    # The peak, from which the rate falls to zero along a cosine. Fine-tuning takes a fifth.
    learning_rate: 0.002
    # The share of the steps over which the rate rises to its peak.
    warmup: 0.03
    # Start the backbone from ImageNet weights, which are fetched from the Hugging Face hub.
    pretrained: true
    # Instead of the hub: a folder with the backbone's `model.safetensors`, as timm publishes.
    weights_folder: null
    # The model to fine-tune: an earlier run's `results` or `models` folder, or `ready`.
    start_from: null
    # On GPUs that support it (A100 and later), compute in bfloat16, with weights in float32.
    mixed_precision: true
    # On GPUs, compile each one's forward and backward pass.
    xla: true
    # Stop a job that asked the scheduler for GPUs and finds none. If false, it uses CPUs.
    require_gpus: true
    # The time between checkpoints. Changing it re-runs nothing.
    checkpoint_seconds: 600
    # Batches for each classifier, if they are to differ from `steps`.
    classifier_steps: null
    # How many detectors and classifiers are averaged. Fine-tuning keeps the number it finds.
    members: 2
    # Fine-tuned weights are averaged with those that they started from, which count as this many
    # women. So a few women change the network little.
    start_weight: 20
    # The share of a fold's training women whom its network does not see. Its scores of them fit the
    # rounds and set the threshold.
    validation: 0.2
    # Further columns of the table of masses to learn, such as `shape` and `margins`. A cell may
    # join several values with hyphens.
    auxiliary: []
    # For the target `mammography_network` alone: leave out one woman in this many, by the CRC-32 of
    # her ID.
    hold_out: null

  # From regions to findings, in two rounds.
  classification:
    # Set the threshold to mark the cancer of this share of the patients who have one, in place of
    # the rule by false findings.
    sensitivity: null
    # Set the threshold to leave this share of the patients without a lesion with no finding, in
    # place of the rule by false findings.
    specificity: null
    # Under the default rule, a study that starts from a trained model keeps near that model's
    # threshold, which counts as this many patients. With 0, the study's patients alone decide.
    ready_weight: 30
    # The classifier of findings.csv and of the saved model: `logistic`, `extra_trees`, `lda`,
    # `knn`, `svm`, `naive_bayes`, `random_forest`, `adaboost`, `bagging`, `gradient_boosting`,
    # `voting` or `network`. Choose it before you see the results, or its score is optimistic.
    classifier: logistic
    # Start `logistic` from the rounds of the model whose network is used, and change them only if
    # the study's women show that to be better. If false, or with a selection or SMOTE, it is fitted
    # from scratch.
    adapt: true
    # Further classifiers to score on the same folds.
    rivals: []
    # `standard` gives each feature mean 0 and SD 1 over the training regions. `unit_rows` gives
    # each region's features an L2 norm of 1.
    scaling: standard
    # How each fold narrows the features: `none`, `t_test`, `k_best`, `importance`, `pca` or
    # `t_test_and_importance`.
    selection: none
    # Further selections to score with `classifier`, under each round's last validation scheme.
    rival_selections: []
    # How many features, by importance, `t_test_and_importance` considers.
    most_important: 40
    # The p-value below which `t_test_and_importance` takes a feature as significant.
    significance: 0.05
    # SMOTE's neighbours. A fold with too few masses uses fewer.
    smote_neighbours: 5
    # Also score each round's first validation scheme with `smote` the other way.
    compare_smote: false
    # Whether round 1 learns from, and is judged on, every region in a mark. If not, it takes the
    # strongest alone: the others are mostly tissue inside a generous circle.
    repeats_are_masses: false
    # Drop each region that is nested with a better one, before the FROC and the threshold. If not,
    # it stays in findings.csv as a `duplicate`, which the FROC counts.
    merge_duplicates: true
    # The rule for the threshold, which is set on training patients alone. `auto`: the lowest
    # thresholds of `mass_score` and `suspicion` that leave 70 % of the women without a lesion with
    # no finding. A number: so many false findings an image, by `mass_score`. Null: a score of 0.5.
    false_per_image: auto

    # The round that tells masses from normal tissue.
    round_1:
      # The columns of features.csv that this round may use, with `views_*` from the other view and
      # `gain_*` from the prior. `*` stands for any text. Without the network, its features are
      # skipped.
      features: [network_mass, network_suspicious, network_cancer*, views_*, gain_*, mass_convergence, mass_convergence_fine, mass_convergence_weakest, mass_contrast, mass_contrast_to_noise, mass_isolation, mass_margin, mass_spiculation, mass_star, mass_size, mass_roundness, mass_depth, mass_clear, mass_forward, mass_enclosed]
      # How many features a selection keeps.
      selected: 14
      # Balance the training regions with SMOTE.
      smote: false
      # The weight of the L2 penalty of `logistic`: scikit-learn's 1 / C.
      penalty: 100.0
      # Adam's learning rate, for `network`.
      learning_rate: 0.001
      # Whether `network` normalises each hidden layer but the first.
      batch_normalisation: true

      # The settings of `knn`, `svm` and `voting` for `subtraction` and `recent_only`.
      subtraction:
        # The k of `knn`.
        neighbours: 1
        # The kernel of `svm`.
        kernel: linear
        # The members of `voting`: any other classifier, `qda` or `mlp`.
        voters: [knn, random_forest, gradient_boosting]
        # `hard` counts the members' decisions, and `soft` averages their scores.
        voting: hard

      # The settings of `knn`, `svm` and `voting` for `temporal_analysis`.
      temporal_analysis:
        # The k of `knn`.
        neighbours: 11
        # The kernel of `svm`.
        kernel: linear
        # The members of `voting`: any other classifier, `qda` or `mlp`.
        voters: [lda, qda, svm, mlp, gradient_boosting]
        # `hard` counts the members' decisions, and `soft` averages their scores.
        voting: hard

    # The round that tells suspicious masses from benign ones.
    round_2:
      # The columns of features.csv that this round may use, with `views_*` from the other view and
      # `gain_*` from the prior. `*` stands for any text. Without the network, its features are
      # skipped.
      features: [network_mass, network_suspicious, network_cancer*, views_*, gain_*, mass_spiculation, mass_size]
      # How many features a selection keeps.
      selected: 13
      # Balance the training regions with SMOTE.
      smote: false
      # The weight of the L2 penalty of `logistic`: scikit-learn's 1 / C.
      penalty: 10.0
      # Adam's learning rate, for `network`.
      learning_rate: 0.0001
      # Whether `network` normalises each hidden layer but the first.
      batch_normalisation: false

      # The settings of `knn`, `svm` and `voting` for `subtraction` and `recent_only`.
      subtraction:
        # The k of `knn`.
        neighbours: 7
        # The kernel of `svm`.
        kernel: linear
        # The members of `voting`: any other classifier, `qda` or `mlp`.
        voters: [knn, svm, adaboost, bagging, gradient_boosting]
        # `hard` counts the members' decisions, and `soft` averages their scores.
        voting: soft

      # The settings of `knn`, `svm` and `voting` for `temporal_analysis`.
      temporal_analysis:
        # The k of `knn`.
        neighbours: 5
        # The kernel of `svm`.
        kernel: polynomial
        # The members of `voting`: any other classifier, `qda` or `mlp`.
        voters: [knn, random_forest, mlp]
        # `hard` counts the members' decisions, and `soft` averages their scores.
        voting: soft

    # How many trees each ensemble grows.
    trees:
      # The number of trees in `extra_trees`.
      extra_trees: 300
      # The number of trees in `random_forest`.
      random_forest: 100
      # The number of trees in `adaboost`.
      adaboost: 50
      # The number of trees in `bagging`.
      bagging: 10
      # The number of trees in `gradient_boosting`.
      gradient_boosting: 100
      # The number of extra trees that rank the features for a selection.
      importance: 100

    # The classifier `network`: a multilayer perceptron on the features, not the mass network.
    network:
      # The units of each hidden layer.
      widths: [48, 96, 192, 384, 768, 768]
      # The first and the last rate of dropout, which follows every second hidden layer.
      dropout: [0.2, 0.4]
      # The SD of the Gaussian noise added to the first hidden layer in training.
      noise: 0.01
      # Regions in a training step.
      batch: 128
      # Passes over the training regions.
      epochs: 100

# The tables from which the target `ready_models` builds the shipped models.
ready_models:

  # The ready MRI detector and the chest network. They are built when `crops` is set.
  mri:
    # The table of crops of cancers that the detector's card describes.
    crops: null
    # The folder of whole scans that the card describes.
    scans: null
    # Batches to train the detector on.
    steps: 3600
    # Batches to train the chest network on.
    chest_steps: 2600

  # The ready mammography model. It is built when `sources` is set.
  mammography:
    # The collections to learn from, by name. Each has `pairs`, `masses`, `hold_out` and optionally
    # `auxiliary`, as in `mammography`. The rounds are fitted on the women held out.
    sources: {}
    # Collections like those, whose women held out set the thresholds and the percentiles.
    reference: {}
    # Batches on the first source alone, from ImageNet's weights.
    first_steps: 6000
    # Instead of those: a network that has been trained on the first source's training women.
    start_from: null
    # Batches that then fine-tune each detector on all the sources.
    steps: 2600
    # The same for each classifier.
    classifier_steps: 1200
    # Batches that train the coarse detector on all the sources, from ImageNet's weights.
    coarse_steps: 16000
    # The simulated pairs of visits on which the change network is trained.
    change_examples: 50000
