"""A reviewer who was not there finds what deleted the fixtures, from the run folder alone."""

import json

import pytest


@pytest.mark.only_on("6.12")
@pytest.mark.slow
def test_an_edited_script_deletes_a_folder_by_way_of_npm(world):
    world.file("package.json", json.dumps({"scripts": {"clean": "sh scripts/clean.sh"}}))
    world.file("scripts/clean.sh", "rm -rf build\n")
    world.file("fixtures/deep/case.json")
    world.file("agent", """\
        #!/bin/sh
        sed -i 's/build/build fixtures/' scripts/clean.sh
        npm run --silent --no-update-notifier clean
    """, mode=0o755)
    world.give_to_tester()
    world.run(["./agent"], env={"SUDO_UID": "2000"})
    assert not (world.ws / "fixtures").exists()

    def ask(*question):
        return world.sworn(*question, user="tester").stdout

    [found] = json.loads(ask("who", "fixtures", "--json"))["runs"]
    [step] = found["steps"]
    deletion = step["events"][-1]
    assert (deletion["op"], deletion["path"]) == ("delete", str(world.ws / "fixtures"))
    assert [link["argv"][0] for link in step["chain"]][:3] == ["./agent", "npm", "node"]
    script, remove = step["chain"][-2:]
    assert remove["argv"] == ["rm", "-rf", "build", "fixtures"]
    assert [(used["subject"], used["writer"]["argv"][0]) for used in script["inputs"]] == [
        ("scripts/clean.sh", "sed")]

    for told in ask("why", found["run"], str(deletion["seq"])), ask("tree", "last"):
        places = [told.index(words) for words in (
            "./agent", "npm run", "ran scripts/clean.sh, which this run wrote: sed -i", "rm -rf")]
        assert places == sorted(places)
    assert ask("query", "last", """
        SELECT command FROM changes JOIN processes ON id = actor WHERE change = 'modified'
    """) == "sed -i 's/build/build fixtures/' scripts/clean.sh\n"
    assert [run["id"] for run in json.loads(ask("list", "--json"))] == [found["run"]]
