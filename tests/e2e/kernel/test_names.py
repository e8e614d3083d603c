"""However a name is spelt, its event has the file's own path."""

import pytest

SPELLINGS = {
    "dot-dot": "../ws/./real/../real//{}",
    "relative link": "near/{}",
    "absolute link": "far/{}",
    "descriptor": "/proc/self/fd/3/{}",
    "dev-fd": "/dev/fd/3/{}",
    "working folder": "/proc/self/cwd/real/{}",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_name_comes_out_resolved(world, spelling):
    real = world.file("real/old").parent
    (world.ws / "near").symlink_to("real")
    (world.ws / "far").symlink_to(real)
    old, new, folder = (SPELLINGS[spelling].format(name) for name in ("old", "new", "folder"))

    run = world.run(f"exec attempt read {old} chmod {old} rename {old} {new} mkdir {folder} "
                    f"unlink {new} 3<real")

    assert run.lines == ["ok"] * 5
    assert [(event["op"], event["path"], event.get("to"), event.get("unverified"))
            for event in run.events(exe="/usr/local/bin/attempt")
            if event.get("path", "").startswith(str(world.root))] == [
        ("read", f"{real}/old", None, None),
        ("metadata", f"{real}/old", None, None),
        ("rename", f"{real}/old", f"{real}/new", None),
        ("create", f"{real}/folder", None, None),
        ("delete", f"{real}/new", None, None),
    ]


def test_a_refusal_names_the_target_of_a_link(world, backend):
    secret = world.file(world.out / "secret")
    (world.ws / "link").symlink_to("../out")
    command = ["attempt", "read", "link/secret", "create", "link/new", "unlink", "link/secret"]

    run = world.run(command)

    assert run.lines == [backend.refused_file, backend.refused_change, backend.refused_change]
    assert run.denials == [("read", str(secret)), ("create", str(world.out / "new")),
                           ("delete", str(secret))]
    assert world.control(command).lines == ["ok"] * 3
