"""Plans and renders orch.cluster for 100 and for 1,000 nodes, on recorded answers."""

import json
import statistics
import time

import jinja2
import yaml
from fleets import CONFIG, SALT, Fleet

TEMPLATES = jinja2.Environment(
    loader=jinja2.ChoiceLoader(
        [
            jinja2.DictLoader({"kubeadm_shim/map.jinja": "{% set cluster = {} %}"}),
            jinja2.FileSystemLoader(str(SALT)),
        ]
    )
)
TEMPLATES.filters["json"] = json.dumps


def render(fleet):
    """Return the states of the orchestration, as Salt would load them."""
    salt = {"slsutil.renderer": lambda *_, **__: fleet.plan("cluster")}
    text = TEMPLATES.get_template("kubeadm_shim/orch/cluster.sls").render(salt=salt, opts={})
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def fleet_of(size, control_plane):
    workers = [f"w{number}" for number in range(size - 3)]
    nodes = {name: {"node_ip": "192.0.2.12"} for name in workers}
    fleet = Fleet(workers=workers, config=CONFIG, nodes=nodes)
    for name in fleet.pillar["control_planes"]:
        fleet.become(name, control_plane)
    return fleet


def main():
    for case, control_plane in {
        "nothing to do": "control-plane",
        "a change to every node": "control-plane-with-changes",
    }.items():
        fleets = {size: fleet_of(size, control_plane) for size in (100, 1000)}
        seconds, jobs = {size: [] for size in fleets}, {}
        for _ in range(9):
            for size, fleet in fleets.items():
                fleet.jobs.clear()
                began = time.process_time()
                states = render(fleet)
                seconds[size].append(time.process_time() - began)
                jobs[size] = len(fleet.jobs) + sum("salt.state" in s for s in states.values())
        small, large = (statistics.median(seconds[size]) for size in fleets)
        print(
            f"{case}: 1,000 nodes take {large / small:.1f} times the CPU of 100 ({large:.3f} s); "
            f"{jobs[1000]} jobs against {jobs[100]}"
        )


if __name__ == "__main__":
    main()
