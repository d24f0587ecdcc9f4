from breastcad.runtime.jobs import configure_tensorflow

configure_tensorflow()
