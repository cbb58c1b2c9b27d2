from tenure.runtime.java import SUPPORTED_RELEASES, ensure_java, installed_java
from tenure.runtime.progress import Progress


def test_the_machines_java_is_used_and_nothing_is_fetched(shared_cache, tmp_path, monkeypatch):
    java = ensure_java(shared_cache, Progress(print))
    assert java.version.startswith(SUPPORTED_RELEASES)

    monkeypatch.setenv("JAVA_HOME", str(java.home))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert ensure_java(tmp_path, Progress(print)) == java

    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "gone"))
    assert installed_java() is None
    monkeypatch.setenv("PATH", str(java.executable.parent))
    assert ensure_java(tmp_path, Progress(print)) == java
    assert list(tmp_path.iterdir()) == []


def test_a_release_that_neo4j_does_not_support_is_passed_over(shared_cache, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(ensure_java(shared_cache, Progress(print)).home))
    monkeypatch.setattr("tenure.runtime.java.SUPPORTED_RELEASES", ("99",))
    assert installed_java() is None
