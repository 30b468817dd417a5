"""Plans orch.cluster for 100 and for 1,000 nodes, on recorded answers."""

import statistics
import time

from fleets import CONFIG, Fleet, planner


def lay_out(fleet):
    """Return the number of steps."""
    plan = fleet.plan("cluster")
    planner.running.Run(plan, None, print).as_states()
    return len(plan["steps"])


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
                steps = lay_out(fleet)
                seconds[size].append(time.process_time() - began)
                jobs[size] = len(fleet.jobs) + steps
        small, large = (statistics.median(seconds[size]) for size in fleets)
        print(
            f"{case}: 1,000 nodes take {large / small:.1f} times the CPU of 100 ({large:.3f} s); "
            f"{jobs[1000]} jobs against {jobs[100]}"
        )


if __name__ == "__main__":
    main()
