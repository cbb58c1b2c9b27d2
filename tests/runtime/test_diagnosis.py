from tenure.runtime.diagnosis import check_runtime
from tenure.runtime.neo4j_jars import jars_download
from tenure.runtime.progress import Progress


def check(tmp_path, embedder="owner/model", private_neo4j=True):
    findings = check_runtime(
        tmp_path / "neo4j", tmp_path / "cache", embedder, ["tokenizer.json"], private_neo4j=private_neo4j
    )
    assert all(finding.ok or finding.fix for finding in findings)
    return {finding.name: finding for finding in findings}


def test_a_new_machine_is_fine_and_is_left_untouched(tmp_path):
    findings = check(tmp_path)
    for name in ("Neo4j jars", "Embedder"):
        assert findings[name].ok
        assert "will be fetched on first use" in findings[name].detail
    assert all(findings[name].ok for name in ("Java", "spaCy model", "Cache", "Neo4j folder", "Stray Java"))
    assert list(tmp_path.iterdir()) == []


def test_java_does_not_matter_with_the_users_own_server(tmp_path):
    assert set(check(tmp_path, private_neo4j=False)) == {"Embedder", "spaCy model", "Cache", "Disk", "Memory"}


def test_a_jar_that_changed_but_kept_its_size_is_named(tmp_path):
    jars = jars_download(tmp_path / "cache")
    jars.ensure(lambda staged: (staged / "kernel.jar").write_text("good"), Progress(print))
    assert check(tmp_path)["Neo4j jars"].ok
    (jars.folder / "kernel.jar").write_text("goof")
    finding = check(tmp_path)["Neo4j jars"]
    assert not finding.ok
    assert "kernel.jar" in finding.detail
    assert str(jars.folder) in finding.fix


def test_an_incomplete_model_folder_and_an_unusable_cache_are_named(tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    findings = check(tmp_path, embedder=str(tmp_path))
    assert (findings["Embedder"].ok, findings["Cache"].ok) == (False, False)
    assert "lacks tokenizer.json" in findings["Embedder"].detail
