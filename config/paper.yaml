# Both papers' methods. Every method key is set here, so that a new default cannot change them.
# The method pages in docs/ mark what the papers leave unsaid.

mri:
  preparation:
    channels: post-contrast  # assumed from the paper's image counts
    normalise: slice  # assumed
    fat_suppression: required
    mask: none
    motion: none

  detector:
    architecture: faster_rcnn
    backbone: inception_resnet_v2
    input_px: 448
    pixel_mm: null
    # The paper leaves the rest unsaid. These are Model Garden's widths and second stage, the
    # Object Detection API's number of proposals, and anchors that fit the lesions.
    max_level: 5
    pyramid_channels: 256
    anchor_strides: 3.0
    anchor_scales: 2
    proposals: 300
    head_convolutions: 4
    head_units: 1024
  training:
    # On the paper's ten folds, 162 epochs are its 200,000 steps.
    epochs: 162
    steps: null
    batch_size: 32
    crop: 1.0
    optimizer: momentum
    learning_rate: 0.05
    warmup: 0.025
    pretrained: false
    initialisation: uniform
    mixed_precision: true
    xla: true
    require_gpus: true
    augmentation:
      flip_horizontal: 0.5
      flip_vertical: 0.5
      rotate_90: 0.5
      brightness: 0.05
      contrast: [0.5, 0.95]
      channel_gain: [1.0, 1.0]
      mottle: 0
      zoom: [1.0, 1.0]

  folds: 10
  split:
    holdout: null
    # The paper sets no validation patients aside, and its two patients left over always train.
    validation: 0
    equal_folds: true
  funnel:
    enabled: true
    a: 0.75
    b: 1.9625
    lesion_free: 0
    all_marked: true
    margin_mm: 0
  scoring:
    extent: box
    false_per_scan: 1
    sensitivity: null
    specificity: null
    ready_weight: 0
    slice_score: 0.5
    raise_threshold: false
    linking: {depth_mm: 8, max_elongation: 1.25, max_findings: null}
  experiments:
    ten-fold: {}
    model-a:
      split: {holdout: 56/922}
      funnel: {enabled: false}
      training: {epochs: 160}
    model-b:
      split: {holdout: 56/922}
      training: {epochs: 160}

mammography:
  subtraction:
    methods: [subtraction, temporal_analysis, recent_only]
    pixel_mm: null
    change: contrast
    enhancement:
      clahe_clip: 0.01
      gamma: 2.0
      remove_border: true
    registration:
      method: demons
      # Assumed: the paper gives no settings for Demons.
      demons_iterations: [100, 50, 20]
      demons_smoothing_px: 2.0
      match_intensities: false
    segmentation:
      method: otsu
      # Assumed: the paper gives no width for the rim.
      skin_mm: 5.0
      most_regions: 40
      unsharp_amount: 0.5
      erode_px: 2
      close_px: 10
    features:
      paper: true
      image: subtraction
      # Assumed: the offsets, and MATLAB's eight levels.
      glcm_offsets_px: [5, 15, 25]
      grey_levels: 8
      extra: false
      temporal: true

  folds:
    round_1: [leave-one-patient-out, 4, 10]
    round_2: [leave-one-patient-out, 4, 13]
  jobs: 64
  classification:
    classifier: network
    adapt: false
    rivals: [lda, knn, svm, naive_bayes, random_forest, adaboost, bagging, gradient_boosting, voting]
    scaling: unit_rows
    selection: t_test_and_importance
    rival_selections: [t_test, k_best, importance, pca]
    most_important: 40
    significance: 0.05  # assumed
    smote_neighbours: 5  # assumed
    compare_smote: true
    repeats_are_masses: true  # assumed
    merge_duplicates: false
    false_per_image: null
    sensitivity: null
    specificity: null
    ready_weight: 0
    round_1:
      features: ["*"]
      selected: 14
      smote: true
      penalty: 1.0  # not used by the paper's classifiers
      learning_rate: 0.001
      batch_normalisation: true
      subtraction:
        neighbours: 1
        kernel: linear
        voters: [knn, random_forest, gradient_boosting]
        voting: hard
      temporal_analysis:
        neighbours: 11
        kernel: linear
        voters: [lda, qda, svm, mlp, gradient_boosting]
        voting: hard
    round_2:
      features: ["*"]
      selected: 13
      smote: true
      penalty: 1.0  # not used by the paper's classifiers
      learning_rate: 0.0001
      batch_normalisation: false
      subtraction:
        neighbours: 7
        kernel: linear
        voters: [knn, svm, adaboost, bagging, gradient_boosting]
        voting: soft
      temporal_analysis:
        neighbours: 5
        kernel: polynomial
        voters: [knn, random_forest, mlp]
        voting: soft
    trees:  # assumed: scikit-learn's defaults
      extra_trees: 100
      random_forest: 100
      adaboost: 50
      bagging: 10
      gradient_boosting: 100
      importance: 100
    network:
      widths: [48, 96, 192, 384, 768, 768]  # inferred from the published parameter counts
      dropout: [0.2, 0.4]
      noise: 0.01  # assumed
      batch: 128
      epochs: 100
