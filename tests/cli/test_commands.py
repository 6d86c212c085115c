import argparse
import json
import subprocess
import sys
from pathlib import Path

import pytest
from dask.callbacks import Callback
from distributed import get_task_stream

import planted
from topicmill import LDA, open_model
from topicmill.cli import COMMANDS, main
from topicmill.cli.run import configure, settings_from

CONFIGS = Path(__file__).parents[2] / "configs"


def test_the_readmes_example_finds_its_articles_subjects(command, tmp_path):
    printed = command("run", CONFIGS / "sample.toml", "-o", tmp_path)
    assert len({"lincoln", "apollo", "einstein", "alabama", "algeria"} & set(printed.split())) >= 3
    assert not {"ref", "cite", "http", "thumb", "nbsp", "the"} & set(printed.split())
    assert command("topics", tmp_path) == printed
    written = (tmp_path / "lda.zarr/zarr.json").stat().st_mtime_ns
    assert command("run", CONFIGS / "sample.toml", "-o", tmp_path) == printed
    assert (tmp_path / "lda.zarr/zarr.json").stat().st_mtime_ns == written


def test_train_then_read(command, stored_corpus, tmp_path):
    train = "train", "lda", stored_corpus.path, "-o", tmp_path / "m"
    command(*train, "-k", 5, "--seed", 3)
    model = LDA(5, random_state=3).fit(stored_corpus)
    topics = json.loads(command("topics", tmp_path / "m", "-n", 4, "--json"))
    assert [list(topic["words"]) for topic in topics] == model.top_words(4)
    assert sum(topic["share"] for topic in topics) == pytest.approx(1)
    info = json.loads(command("info", tmp_path / "m", "--json"))
    assert info["trained_on"]["corpus"] == stored_corpus.fingerprint
    assert [tuple(check.values()) for check in info["history"]["curve"]] == model.validation_curve_
    assert "5 topics" in command("info", tmp_path / "m")
    assert "--overwrite" in command(*train, "-k", 3, status=1)
    assert open_model(tmp_path / "m").n_components == 5
    command(*train, "-k", 3, "--overwrite")
    assert open_model(tmp_path / "m").n_components == 3


def test_the_chain_runs_as_dask_tasks(command, planted_texts, tmp_path):
    rows = (
        json.dumps({"text": text, "year": 2000 + i % 3}) for i, text in enumerate(planted_texts)
    )
    (tmp_path / "texts.jsonl").write_text("\n".join(rows))
    tasks = []
    with Callback(pretask=lambda key, *_: tasks.append(key)):
        command("run", tmp_path / "texts.jsonl", "-o", tmp_path / "out", "-k", 5)
    assert [key[:3] for key in tasks if isinstance(key, str)] == ["lda", "ctm", "dtm"]
    lda, ctm, dtm = (open_model(tmp_path / f"out/{kind}.zarr") for kind in ("lda", "ctm", "dtm"))
    for topics in (ctm.components_, *dtm.components_):
        assert list(planted.match(lda.components_, topics)[0]) == [0, 1, 2, 3, 4]

    def view(*flags):
        return json.loads(command("topics", tmp_path / "out", "--json", *flags))

    assert [list(row["words"]) for row in view("--time", 2001)] == dtm.top_words(time=2001)
    assert view("--topic", 0)["rising"] == dtm.trends(0)[0]
    path = view("--topic", 0, "--word", word := lda.vocabulary_[0])
    assert [row["probability"] for row in path] == list(dtm.word_path(word, 0).probability)
    assert len(view("--graph")) == len(ctm.graph())
    assert "no topic 5" in command("topics", tmp_path / "out", "--topic", 5, status=1)
    assert "needs a ctm" in command("topics", tmp_path / "out/lda.zarr", "--graph", status=1)


def test_a_corpus_with_no_time_skips_the_dtm(planted_texts, tmp_path, capsys):
    (tmp_path / "texts.csv").write_text("\n".join(["text", *planted_texts[:60]]))
    assert main(["run", str(tmp_path / "texts.csv"), "-o", str(tmp_path / "out")]) == 0
    assert "dtm: skipped" in capsys.readouterr().err
    assert (tmp_path / "out/ctm.zarr").exists() and not (tmp_path / "out/dtm.zarr").exists()


def test_a_scheduler_parses_and_trains_as_local_workers_do(command, process_client, tmp_path):
    run = "run", CONFIGS / "sample.toml", "--passes", 1, "--models", "lda", "-o"
    with get_task_stream(process_client) as stream:
        command(*run, tmp_path / "remote", "--scheduler", process_client.scheduler.address)
    names = {str(task["key"]).split("-")[0] for task in stream.data}
    assert {"count_part", "e_step"} <= names
    fingerprints = {open_model(tmp_path / "remote/lda.zarr").trained_.fingerprint}
    for i, flags in enumerate(
        [["--workers", 1], ["--workers", 4], ["--workers", 4, "--processes"]]
    ):
        command(*run, tmp_path / str(i), *flags)
        fingerprints.add(open_model(tmp_path / f"{i}/lda.zarr").trained_.fingerprint)
    assert len(fingerprints) == 1


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[lda]\ntopcs = 5", "'lda.topcs' is not a setting. Did you mean 'topics'?"),
        ("[igest]", "Did you mean 'ingest'?"),
        ("[lda]\ntopics = 'many'", "lda.topics = 'many'"),
        ("[lda]\neta = nan", "lda.eta"),
        ("lda = 5", "lda = 5"),
        ("[compute]\nworkers = 2\nscheduler = 'x'", "brings its own workers"),
        ("[lda", "is not TOML"),
    ],
)
def test_a_bad_config_is_refused_before_any_work(command, tmp_path, config, message):
    (tmp_path / "run.toml").write_text(f"source = 'absent.xml'\noutput = 'out'\n{config}")
    assert message in command("run", tmp_path / "run.toml", status=1)
    assert not (tmp_path / "out").exists()


def parse_run(*words):

    parser = argparse.ArgumentParser()
    configure(parser)
    return settings_from(parser.parse_args([str(word) for word in words]))


def test_flags_override_a_config_whose_paths_start_at_its_folder(tmp_path):
    text = "\ufeffsource = 'a.xml'\r\noutput = 'out'\r\n[lda]\r\ntopics = 7\r\nseed = 2\r\n"
    (tmp_path / "run.TOML").write_text(text)
    settings = parse_run(tmp_path / "run.TOML", "-k", 9)
    assert (settings.source, settings.output) == ((f"{tmp_path}/a.xml",), f"{tmp_path}/out")
    assert (settings.lda.topics, settings.lda.seed) == (9, 2)


@pytest.mark.parametrize("config", sorted(CONFIGS.glob("*.toml")), ids=lambda path: path.name)
def test_ready_configs_are_valid(config):
    assert parse_run(config, "-o", "out").source


def test_wrong_paths_are_named(command, stored_corpus, tmp_path):
    assert "is absent" in command("topics", tmp_path / "nothing", status=1)
    assert "is a corpus, and a model is needed" in command("topics", stored_corpus.path, status=1)
    same = "train", "lda", stored_corpus.path, "-o", stored_corpus.path, "--overwrite"
    assert "holds a corpus" in command(*same, status=1)


def test_help_imports_nothing_heavy():
    program = (
        "import contextlib, sys\nfrom topicmill.cli import main\n"
        f"for name in {list(COMMANDS)}:\n"
        "    with contextlib.suppress(SystemExit): main([name, '--help'])\n"
        "sys.exit(bool({'numpy', 'dask', 'zarr', 'numba'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.count("usage:") == len(COMMANDS)
