"""`sworn doctor` on hosts that lack something. Each is made up in namespaces of its own."""

import json
from pathlib import Path

import pytest

# Without BPF LSM the trial of that backend ends at once, which keeps these quick.
pytestmark = pytest.mark.backend("tracepoint")

HIDE_CGROUPS = "umount -n --lazy /sys/fs/cgroup; mount -n -t tmpfs none /sys/fs/cgroup"


def findings(printed):
    return {check["name"]: (check["status"], check["detail"])
            for check in json.loads(printed.stdout)["checks"]}


def test_it_names_the_backend_that_a_run_then_gets(world, backend):
    printed = world.sworn("doctor", "--json")
    run = world.run(["true"], options=["--backend", "auto"])

    report = json.loads(printed.stdout)
    assert report["backend"] == run.receipt["runtime"]["backend"]
    assert findings(printed)["tracepoint"][0] == "ok"
    table = {row["what"]: row["tracepoint"] == "refused" for row in report["abilities"]}
    assert table["a deny inside an allowed folder"] and table["mode, owner, times, attributes"]
    assert table["unix sockets in /run, /tmp and ~"]
    assert table["the same with a glob; args"] == backend.has("rules within rules")
    assert table["a new name that a preset protects"] == backend.has("new protected names")
    assert table["signals; abstract unix sockets"] == backend.has("signals")
    assert table["new unix sockets elsewhere"] == backend.has("socket paths")


def test_it_says_how_to_get_the_lsm_backend(world):
    shown = world.sworn("doctor").stdout
    refused = world.run("echo ran", options=["--backend", "lsm"], status=125)

    assert "lsm (not here)" in shown and "add bpf to the lsm= boot option" in shown
    modules = Path("/sys/kernel/security/lsm")
    left_out = modules.exists() and "bpf" not in modules.read_text()
    assert refused.stdout == "" and ("lsm=" if left_out else "LSM") in refused.stderr


@pytest.mark.parametrize("unshare, arrange, check, status, words", [
    # Where the kernel loads LSM programs and never runs them, finding that out is slow.
    pytest.param([], "mount -n -t tmpfs none /sys/kernel/security", "modules", "note", "securityfs",
                 marks=pytest.mark.only_on("6.12")),
    (["--cgroup"], "true", "cgroup", "note", "private cgroup namespace"),
    ([], f"{HIDE_CGROUPS}; mkdir /sys/fs/cgroup/unified; "
         "mount -n --move /mnt /sys/fs/cgroup/unified", "cgroup", "note", "beside cgroup v1"),
    ([], HIDE_CGROUPS, "cgroup", "failed", "cgroup v2 is not mounted"),
    ([], "mount -n -o remount,bind,ro /sys/fs/cgroup", "cgroup", "failed", "read-only"),
], ids=["no securityfs", "cgroup namespace", "v1 beside v2", "no v2", "read-only v2"])
def test_each_lack_has_its_own_diagnosis(world, unshare, arrange, check, status, words):
    script = f"mount -n --bind /sys/fs/cgroup /mnt; {arrange}; exec sworn doctor --json"

    printed = world.control(["unshare", "--mount", *unshare, "sh", "-ec", script],
                            status=1 if status == "failed" else 0)

    found = findings(printed)
    assert found[check][0] == status and words in found[check][1]
    assert (found["tracepoint"][0] == "ok") == (status != "failed")


def test_without_root_the_answer_is_unknown(world):
    printed = world.sworn("doctor", "--json", user="tester", status=3)

    assert json.loads(printed.stdout)["usable"] is None
    for name in "lsm", "tracepoint":
        status, detail = findings(printed)[name]
        assert status == "unknown" and "sudo sworn doctor" in detail
