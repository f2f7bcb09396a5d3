from support import ROOT, run


def test_the_readers_are_clean_on_the_seeds_and_their_first_mutations(tmp_path):
    replay = run(ROOT / "tests/fuzz/run", tmp_path, timeout=600)
    for target in ("ptx", "fatbin", "elf", "lanes"):
        assert f"Executed seeds/{target}/" in replay.stderr
        flags = ("-seed=1", "-runs=3000", "-dict=words")
        done = run(tmp_path / target, *flags, f"corpus/{target}", f"seeds/{target}", cwd=tmp_path)
        assert "Done 3000 runs" in done.stderr
