"""A quick run: the notebooks' calls without a kernel, their lessons or the paper's clusters."""

from collections.abc import Callable
from functools import partial

import brittlemap as bm
from brittlemap.core import stages
from brittlemap.core.runs import Run
from brittlemap.pipeline.notebook import NotebookRun


def generate(run: NotebookRun) -> None:
    if run.study.generator:
        replies = bm.generate(bm.load_problems(run.study), run.study.generator)
        run.save_traces(bm.load_traces(replies, columns={"response": "response"}))
    else:
        run.save_traces(bm.load_traces(run.study))


def diagnose(run: NotebookRun) -> None:
    diagnoses = bm.diagnose(run["traces"], run.study.analyst)
    run.save("diagnoses", diagnoses)
    abstained = diagnoses["step"].isna().sum()
    run.note("analyst", accuracy=diagnoses.attrs["accuracy"], abstained=abstained)


def cluster(run: NotebookRun) -> None:
    study = run.study
    outcomes = ["status", "correct", "log_correct", "our_correct", "cause", "cause_detail"]
    traces = run["traces"].drop(columns=outcomes, errors="ignore")
    settings = {"labeller": study.labeller, "seed": study.seed, **study.modes.model_dump()}
    modes = bm.find_modes(traces, **settings)
    run.save_modes(modes, traces, modes.place(traces).sentences)


def analyze(run: NotebookRun) -> None:
    traces, found, diagnoses, tables = run["traces"], run["mistakes"], run["diagnoses"], bm.tables
    tables.account(bm.lost_points(traces, found)).save(run)
    tables.accuracy(traces, run.notes("traces")["published_accuracy"], run["rejected"]).save(run)
    tables.causes(bm.causes(traces)).save(run)
    tables.by_skill(bm.by_skill(traces)).save(run)
    tables.disputes(traces).save(run)
    note = run.notes("analyst")["accuracy"]
    table1 = tables.table1(diagnoses, traces, note, published=run.study.is_built_in).save(run)

    settings = {"seed": run.study.seed, **run.study.verdicts.model_dump()}
    judged = bm.judge(traces, run.load_modes(), mistakes=found, diagnoses=diagnoses, **settings)
    table3 = tables.table3(judged).save(run)
    run.save("modes", judged)
    run.note("analysis", power=judged.attrs["power"])

    if len(diagnoses):
        bm.plots.categories(table1.data).save(run)
    if len(table3.data):
        bm.plots.forest(table3.data).save(run)
    if table3.data["first_error_rate"].count():
        bm.plots.first_errors(table3.data).save(run)


def compare(run: NotebookRun) -> None:
    steps, permutations, seed = bm.compare, run.study.verdicts.permutations, run.study.seed
    traces, tree = run["traces"], run["tree"]
    tables = traces, run["sentences"], run["members"], tree
    panel_of = partial(steps.panel, *tables, mistakes=run["mistakes"])
    if not (panel := panel_of()):
        return
    steps.differences_table(steps.differences(traces, seed)).save(run)
    run.save("profiles", profile := steps.profiles(panel, permutations, seed))
    alarms = steps.false_alarms(panel, seed)

    weak = steps.weaknesses(panel, profile, tree, permutations, seed)
    found = weak[weak["reported"]].drop(columns="reported")
    steps.plot_profiles(profile, steps.telling_modes(panel, found, tree), tree["label"]).save(run)
    doubtful = steps.doubtful_gold(traces)
    steps.doubtful_table(doubtful).save(run)
    found["holds_without_doubtful"] = True
    if len(doubtful):
        trusted = panel_of(without=doubtful["problem_id"])
        found["holds_without_doubtful"] = steps.holding(found, trusted, tree, permutations, seed)
    steps.weaknesses_table(found, len(next(iter(panel.values())).failed), alarms).save(run)
    pairs = steps.paired_tests(panel, permutations, seed)
    steps.paired_table(pairs.join(tree[["label", "kind"]], on="mode_id")).save(run)


def repair(run: NotebookRun) -> None:
    steps = bm.experiment
    recording = steps.of(run)
    gains = steps.gains(results := recording.graded())
    steps.gains_table(gains).save(run)
    steps.plot_gains(results, gains).save(run)
    run.note("repair", **steps.note(run, recording, gains))
    recording.save(run)


STEPS = {
    stages.GENERATE: generate,
    stages.DIAGNOSE: diagnose,
    stages.CLUSTER: cluster,
    stages.ANALYZE: analyze,
    stages.COMPARE: compare,
    stages.REPAIR: repair,
}


def make(run: NotebookRun, on_account: Callable[[Run], None]) -> None:
    if run.stage is stages.DIAGNOSE:  # the account does not wait for the diagnoses
        traces, study = run["traces"], run.study
        run.save_mistakes(traces, bm.mistakes(traces, study.analyst, study.kinds))
        on_account(run)
    STEPS[run.stage](run)
