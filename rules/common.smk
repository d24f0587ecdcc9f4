# The checked settings, and what every stage's rules share.

from contextlib import contextmanager
from functools import cache
from pathlib import Path

from snakemake.utils import update_config

import breastcad
from breastcad.runtime import locks, patches
from breastcad.runtime.cluster import gpus_asked, hold_probe_lock, refuse_earlier_profile
from breastcad.cohort.paths import (
    BRANCHES,
    CLUSTER_CHECK,
    MAMMOGRAPHY,
    MRI,
    RESULTS,
    UNPUBLISHED,
    ReportPaths,
)
from breastcad.errors import InputError
from breastcad.io.files import File, content_digest, list_files, listing_digest
from breastcad.io.folder_names import FOLDER_PATTERN
from breastcad.models.study_record import earlier_defaults
from breastcad.mri.study.fine_tune import ready_network
from breastcad.settings.nested import flattened
from breastcad.settings.run import check
from breastcad.settings.yaml_files import read_settings


@contextmanager
def refusing():
    """End the run with the message of an InputError, and no traceback."""
    try:
        yield
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)


def watched(list_inputs):
    """A parameter that changes when a listed file does. Cluster jobs never list the archive."""

    @cache
    def digest():
        with refusing():
            return listing_digest(list_inputs()) if workflow.is_main_process else None

    return lambda wildcards: digest()


@cache
def contents(*paths):
    """A parameter that changes with the bytes of these tables or models, whatever their dates.

    A user's file is never a rule's input, since Snakemake would take braces in it for wildcards.
    """
    return content_digest(*filter(None, paths)) if workflow.is_main_process else None


def gpus_of(training_rule):
    """How many GPUs the profile gives a rule."""
    return gpus_asked({"gres": patches.resource_of(training_rule, "gres")})


def tables_of(section, input_settings):
    """The files, not folders, that a branch's input settings name."""
    named = (getattr(section, name) for name in input_settings.model_fields)
    return [path for path in named if isinstance(path, Path) and path.is_file()]


def indexed(index_checkpoint, record):
    """A branch's index, once its checkpoint has run. It is read again only when it has changed."""
    return read_once(record, File.at(index_checkpoint.get().output[0]))


@cache
def read_once(record, file):
    return record.read(file.path)


def keep_earlier_defaults(given):
    """Below the user's settings, lay the defaults that a study began with."""
    for branch, paths in BRANCHES.items():
        section = config.get(branch)
        if isinstance(section, dict) and (earlier := earlier_defaults(paths, section)):
            kept = flattened(earlier).keys() - flattened(given.get(branch) or {}).keys()
            update_config(section, earlier)
            if kept and workflow.is_main_process:
                print(
                    f"The {branch} study keeps the defaults that it began with, for "
                    f"{', '.join(sorted(kept))}. To train it again with this release's, "
                    "set `defaults: latest`.",
                    file=sys.stderr,
                )


with refusing():
    given = read_settings(Path("config.yaml")) if Path("config.yaml").exists() else {}
    update_config(given, workflow.config_settings.overwrite_config)
    if given.get("defaults", config["defaults"]) != "latest":
        keep_earlier_defaults(given)
    update_config(config, given)
    for layer in workflow.config_settings.configfiles:
        read_settings(Path(layer))
    settings = check(config)
    if settings.mri.has_images:
        latest = settings.defaults == "latest"
        update_config(config["mri"], ready_network(settings.mri, given.get("mri", {}), latest))
        settings = check(config)

EXPERIMENT = MRI.experiment("{experiment}")
FOLD = EXPERIMENT.fold("{fold}")
REPORT = UNPUBLISHED if settings.predict_with else ReportPaths(RESULTS)

ENVIRONMENT = ROOT + "/envs/breastcad.yaml"
# The same with CUDA's wheels, which are several GB.
MASS_GPUS = settings.mammography.training.steps and settings.mammography.training.require_gpus
NEEDS_CUDA = (settings.mri.training.require_gpus or MASS_GPUS) and sys.platform == "linux"
GPU_ENVIRONMENT = ROOT + "/envs/gpu.yaml" if NEEDS_CUDA else ENVIRONMENT
# envs/breastcad.post-deploy.sh links this package into the environment.
os.environ["BREASTCAD_PACKAGE"] = breastcad.__path__[0]

if workflow.is_main_process:
    with refusing():
        refuse_earlier_profile(workflow.resource_settings.resources.keys())
    if locks.is_abandoned():
        patches.remove_locks()


onstart:
    locks.note_holder(jobs_are_local=workflow.local_exec)
    patches.drop_default_rate_limit(workflow)
    if settings.predict_with and not SCORED:
        PREDICTING.discard_scores()
    if any(job.rule.name == "cluster_check_cpu" for job in workflow.dag.jobs):
        hold_probe_lock(CLUSTER_CHECK)


wildcard_constraints:
    patient=FOLDER_PATTERN,
    pair=FOLDER_PATTERN,
    experiment=FOLDER_PATTERN,
    fold=r"\d\d+",
    batch=r"\d+",
    job=r"\d+",
    jobs=r"\d+",
