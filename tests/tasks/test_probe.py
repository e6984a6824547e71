import pytest

from halfbeat.lab.bench.stand_in import stand_in
from halfbeat.models.catalog import Catalog
from halfbeat.settings import Settings
from halfbeat.tasks.probe import CHECKS, probe


def faults_on_typed_slots(reply):
    with stand_in(reply) as endpoint:
        catalog = Catalog(Settings().updated({"endpoints": {"outside": {"base_url": endpoint.url}}}))
        trials = probe(catalog.backend("outside"), can_chat=True)
        return next(trial.faults for trial in trials if trial.case == "typed slots")


@pytest.mark.parametrize(
    ("reply", "faults"),
    [
        ("GUESTS: 6\nDAY: 2027-06-14\nOUTSIDE: yes", []),
        ("GUESTS: 6\nOUTSIDE: yes", ["headers kept"]),
        ("DAY: 2027-06-14\nGUESTS: 6\nOUTSIDE: yes", ["order kept"]),
        ("GUESTS: [whole number]\nDAY: 2027-06-14\nOUTSIDE: yes", ["placeholders replaced"]),
        ("GUESTS: lots\nDAY: 2027-06-14\nOUTSIDE: yes", ["types right"]),
        ("Certainly! Your table is booked.", list(CHECKS)),
    ],
)
def test_each_fault_fails_its_own_check(reply, faults):
    assert list(faults_on_typed_slots(reply)) == faults


def test_the_worker_honours_every_skeleton(agent):
    assert [trial.faults for trial in probe(agent.catalog.worker, can_chat=False) if trial.faults] == []
