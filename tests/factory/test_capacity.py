from pathlib import Path

import pytest
from ray.autoscaler._private.util import prepare_config, validate_config

from beamfactory.cluster.capacity import MOST_LANES, launchable_nodes, plan_crew, plan_lanes, uses_gpus
from beamfactory.cluster.queue import TrialQueue
from beamfactory.study import Resources
from beamzoo.errors import BeamzooError
from beamzoo.settings import read_yaml

CLUSTER_FILE = Path(__file__).parents[2] / "cluster.yaml"
HEAD, PLAIN, GPU = {"memory": 1}, {"CPU": 8}, {"CPU": 8, "GPU": 2}


@pytest.mark.parametrize(
    ("cluster", "resources", "trials", "expected"),
    [
        ([{"CPU": 2}], {}, 4, (2, 1, 1, 0)),
        ([{"CPU": 2}], {}, 1, (1, 1, 2, 0)),
        ([{"CPU": 2}], {"workers": 2}, 3, (1, 2, 1, 0)),
        ([{"CPU": 2}], {"parallel_trials": 9}, 9, (2, 1, 1, 0)),
        ([HEAD, PLAIN, PLAIN], {}, 4, (4, 1, 4, 0)),
        ([HEAD, PLAIN, PLAIN], {"cpus": 3}, 9, (4, 1, 3, 0)),
        ([PLAIN] * 100, {}, 500, (MOST_LANES, 1, 8, 0)),
        ([PLAIN, GPU], {}, 2, (2, 1, 4, 1)),
        ([PLAIN, GPU], {}, 4, (4, 1, 2, 0.5)),
        ([PLAIN, GPU], {}, 50, (8, 1, 1, 0.25)),
        ([PLAIN, GPU], {"gpus": 0.4}, 50, (4, 1, 2, 0.4)),
        ([PLAIN, GPU], {"gpus": 0}, 50, (16, 1, 1, 0)),
        ([PLAIN, GPU], {"workers": 2}, 5, (1, 2, 4, 1)),
    ],
)
def test_lanes_fill_the_cluster(cluster, resources, trials, expected):
    assert plan_lanes(cluster, Resources(**resources), trials) == expected


@pytest.mark.parametrize(
    ("cluster", "resources"),
    [
        ([HEAD], {}),
        ([PLAIN, PLAIN], {"cpus": 9}),
        ([PLAIN], {"gpus": 0.25}),
        ([PLAIN], {"workers": 9}),
        ([{"CPU": 64}, GPU], {"cpus": 16}),
        ([GPU], {"workers": 3}),
    ],
)
def test_what_can_never_be_supplied_is_refused(cluster, resources):
    with pytest.raises(BeamzooError, match="can never supply"):
        plan_lanes(cluster, Resources(**resources), 1)


def test_workers_of_one_trial_do_not_share_a_gpu():
    with pytest.raises(BeamzooError, match="cannot share a GPU"):
        plan_lanes([GPU], Resources(workers=2, gpus=0.5), 1)


@pytest.mark.parametrize(
    ("cluster", "device", "tasks", "expected"),
    [
        ([HEAD, PLAIN, GPU], "auto", 500, (8, 0.25, 16)),
        ([HEAD, PLAIN, GPU], "cuda", 500, (8, 0.25, 0)),
        ([PLAIN, GPU], "auto", 2, (2, 1, 16)),
        ([{"CPU": 2, "GPU": 1}], "auto", 500, (2, 0.25, 2)),
        ([GPU] * 20, "cuda", 500, (160, 0.25, 0)),
    ],
)
def test_tasks_spread_over_the_gpus_and_with_auto_the_other_cores(cluster, device, tasks, expected):
    assert uses_gpus(cluster, device)
    assert plan_crew(cluster, device, tasks) == expected


def test_gpus_are_used_only_if_they_are_wanted_and_have_a_core():
    assert not uses_gpus([GPU], "cpu")
    assert not uses_gpus([{"GPU": 1}, PLAIN], "auto")
    with pytest.raises(BeamzooError, match="none of the cluster's 2 node"):
        uses_gpus([{"GPU": 1}, PLAIN], "cuda")


def test_ray_accepts_the_cluster_file():
    config = prepare_config(read_yaml(CLUSTER_FILE))
    validate_config(config)
    assert config["auth_mode"] == "token"
    assert "0.0.0.0" not in " ".join(config["head_start_ray_commands"])


def test_lanes_are_planned_for_nodes_that_the_autoscaler_has_yet_to_start():
    assert plan_lanes(launchable_nodes(CLUSTER_FILE), Resources(), 100) == (16, 1, 2, 0.25)


def test_a_restarted_lane_takes_up_its_own_trial():
    queue = TrialQueue(3)
    assert [queue.claim(lane) for lane in (0, 1, 0)] == [0, 1, 0]
    queue.finish(0)
    assert queue.status()[:2] == (1, 1)
    assert [queue.claim(lane) for lane in (0, 1, 2)] == [2, 1, None]
