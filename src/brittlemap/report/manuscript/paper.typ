// The text of the manuscript. What is written here is true of every run; the rest is in `run`.

#import "style.typ": account, drawn, faint, findings, grouped, manuscript, plural, run, see, stored, tabulated

#show: manuscript.with(run.title)

#let (count, provenance, settings) = (run.count, run.provenance, run.settings)

#align(center)[
  #set par(justify: false)
  #text(if run.title.len() > 50 { 15pt } else { 18pt }, weight: "bold", hyphenate: false, run.title)

  #if run.reproduction {
    text(10.5pt)[
      A study after _Systematic Diagnosis of Brittle Reasoning in Large Language Models_ \
      (Parupudi, arXiv 2510.08595)
    ]
  }

  #text(9.5pt, faint)[
    #plural(count.traces, "trace") on #plural(count.problems, "problem"), analysed by brittlemap. Data: #run.data.
  ]
]

#if run.boxes {
  text(9pt, faint)[No installed font has some of this run's characters, so they appear as boxes. `explorer.html` shows them.]
}

#let opening = run.findings.values().flatten().filter(card => card.kind == "account")
#for card in opening { par[*#card.headline* #card.evidence #text(8.3pt, faint, card.footnote)] }

#drawn("account")[The points of accuracy lost to each kind of failure.]
#let models = run.account.map(row => row.model).dedup()
#let few = models.len() <= 2
#if few { models.map(account).join() } else { stored("account") }
#stored("account_by_skill", most: 40, optional: true)

#findings()

#if run.reproduction [
  = The question

  A benchmark score says how often a model fails, but not at what. Parupudi @parupudi proposed a way
  to find out: group the sentences of a model's solutions by meaning, and see which groups come from
  solutions that end wrongly. The paper reports that some kinds of step nearly always succeed while
  others nearly always fail.

  Its test counts sentences, yet all the sentences of a solution share one outcome. Its worst group
  has eleven sentences, none from a correct solution. As eleven separate failures that would be
  overwhelming evidence; as one failed solution it is something that happens #run.accuracy.published_failures of the
  time. The published table does not say which it is. So we apply the paper's method as described,
  and set beside it one in which a problem is counted once.
]

= Method

*Traces.* A _trace_ is one model's solution to one problem: a list of steps and a final answer.
#if "generator" in run.live [
  The model was asked for both in JSON.
] else [
  The traces were recorded beforehand; where a reply is free text, each sentence is a step.
]
A trace is correct when its final answer equals the gold answer in value, unless the input brings a
grade of its own. A reply that cannot be graded is left out, and counted apart. Every failed trace gets one _cause_: it is unfinished, loops, refuses, lacks the
form asked for, has a disputed grade, or else fails in its _reasoning_.

*The account of lost points.* Each failure counts once: under its cause, or else under the first _mistake_ that it
shows, or else as not explained. A mistake is _checked_ when a stated equality is false. A _pattern_
relates the answer to the gold answer, and a _habit_ is a way of writing the reply; either is reported
only if it is more common than by chance, or than in correct traces, after a Bonferroni correction.
Neither proves why one trace failed.#if "analyst" in run.live [ The kinds that the analyst finds are model-labelled.]

*The first wrong step.* An _analyst_ reads each reasoning failure, names the first step that goes wrong,
and gives it one of the categories of Parupudi @parupudi.
#if "analyst" in run.live [
  Here the analyst is a language model, #provenance.analyst.
] else [
  Here the analyst is a program, not a language model. It checks each stated calculation, follows
  each number back to its source, compares results with the reference solution where there is one,
  and ranks the steps with weights fitted to labelled solutions. It abstains where it finds no
  arithmetic to judge.
]

*Clusters, the method of the paper* @parupudi. The steps hold #plural(count.sentences, "sentence"). Each is embedded
with #provenance.embedder and scaled to unit length, and HDBSCAN @hdbscan runs directly on the
vectors (`min_cluster_size` #settings.clusters.min_cluster_size, `min_samples`
#settings.clusters.min_samples). It finds #plural(count.clusters, "cluster"). A sentence inherits the outcome of its
trace, and a cluster's _correctness_ is the share of its sentences that come from correct traces.
A cluster gets a star when Fisher's exact test, against all the traces, gives _p_~<~0.05.

*Modes.* A _mode_ is a kind of step or of problem. An embedding can group sentences by their story rather than by what they do. So we mask
the numbers, the names, and the words that are rare or merely repeat the question. What is left is
weighted by TF-IDF, grouped by _k_-means and joined into a tree of _operations_ by Ward's method. Further branches hold
common kinds of step, each defined by a rule; the shapes of calculations; words and phrases; and
acts such as checking or doubting. A trace is in such a mode when one of its sentences is or, for a habit of long traces, when much of it is. Modes
of the _problem_, such as its topic, come from its question and reference solution alone, and are
the same for every model. That makes #plural(count.modes, "mode"), all found without looking at the outcomes.

*Verdicts.*
#if count.groups < count.problems [
  The unit of evidence is the group of related problems, and the study has #plural(count.groups, "group").
] else [
  The unit of evidence is the problem, however many sentences or traces it has.
]
A failure that reaches the gold answer once its arithmetic is corrected counts as a success here.
Each mode is scored by how far its failures lie from the expected number. In a permutation test, we shuffle the outcomes
between whole units #grouped(settings.verdicts.permutations) times, and note each time the most extreme score of _any_
mode @westfall. A mode is _brittle_ (it fails more) or _robust_ (it fails less) when at most 5% of the
shuffles reach its score. This holds the family-wise error rate#if run.several [ for each model] at 5%: if no mode
matters, that is the chance of even one verdict. Length is a possible confounder, so a second test
adjusts for the lengths of the trace, the question and the reference solution @freedman. Because modes overlap, the strongest is reported first and the
rest are tested again with it held fixed. A mode chosen for being extreme looks more extreme than it
is, so its _expected_ rate on new problems is corrected for this winner's curse.

= Results

== Accuracy and causes of failure

#stored("accuracy")
#stored("causes")
#if not few { models.map(account).join() }
#stored("by_skill", most: 40, optional: true)
#stored("disputes", most: 10, optional: true)

== How solutions first go wrong

#stored("table1")
#drawn("categories")[
  The shares of Table 1.
  #if run.reproduction [
    Any published ones come from another set of traces, so a gap may be due to the model, the
    problems or the analyst.
  ]
]

== Clusters

#if "map" in run.figures [
  Table 2 shows the most extreme clusters#see("map"). Its column of problems, which the paper's
  table lacks, says how many independent observations each one can have#see("cluster_sizes").
]
#stored("table2")
#if run.reproduction { stored("table2_published") }
#drawn("map", placement: auto)[
  A dot is a sentence, and the labels mark the clusters of Table 2. The layout is by UMAP @umap,
  and no statistic uses it.
]
#drawn("cluster_sizes", placement: auto)[
  A mark is a cluster. The fewer traces a cluster draws on, the further from the baseline chance
  alone can put it.
]

== Modes

#if "forest" in run.figures [
  Table 3 gives the evidence for each finding#see("forest").
  #if "first_errors" in run.figures [
    A mode may be associated with failure without being the step that fails, so we also count how
    often its steps are the analyst's first error#see("first_errors").
  ]
]
#stored("table3", by-model: run.several)
#place.flush() // so that the figures keep their order
#drawn("forest")[
  The findings of Table 3. An interval takes no account of how its mode was chosen; the expected
  rate does, and is the better guide to new problems.
]
#drawn("first_errors")[
  An interval wholly to the right of the dashed line marks a mode whose steps hold the analyst's
  first error more often than steps in general.
]

#if run.several [
  == The models compared

  #if "weaknesses" in run.tables [
    A weaker model fails more in every mode, which says nothing about modes. So we hold fixed _how
    many_ models fail each problem, and ask _which_ ones do#see("profiles"). A weakness is a model's
    _own_ when it fails there more often than its overall ability predicts, and _shared_ when the
    mode is brittle for the models on average.
  ]

  #drawn("profiles")[
    Each column is a model's profile. A cell gives its correctness on the mode's problems, and the
    colour how far that lies from its accuracy on all of them.
  ]
  #stored("differences", most: 15)
  #stored("weaknesses", most: 30)
  #stored("paired", most: 20)
  #stored("doubtful_gold", most: 10)
]

#if run.repair != none [
  = Does training on the findings repair them?

  #run.repair.method.join(" ")

  *#run.repair.summary.first()* #run.repair.summary.slice(1).join(" ")

  #stored("repair")
  #drawn("repair")[Each arm's accuracy on test problems that had no part in training or diagnosis.]
]

#if "validation" in run.tables [
  = Validation

  A method should find nothing when there is nothing to find, find what is really there, and find it
  again on other problems. To measure the first, we keep the traces and shuffle their
  outcomes#see("shuffles"), or make failure depend on length alone. For the second, we plant a
  weakness: traces with some operation are made to fail more often#see("planted"). For the third, we
  choose the most brittle set of problems on one half of the real data and measure it on the other.

  #stored("validation")
  #drawn("shuffles")[
    With the outcomes shuffled, every star and every verdict is a false positive. The dashed line is
    the number of stars with the real outcomes.
  ]
  #drawn("planted")[
    An F1 of 1 means that a method's top finding holds exactly the planted traces. Single keywords,
    under the same test as the modes, are the baseline to beat.
  ]
  #stored("planted")
]

#if "claims" in run.tables [
  = The paper's claims

  #block(sticky: true)[
    Of the paper's #run.claims.total claims, the traces of #run.claims.model support
    #run.claims.supported, do not support #run.claims.unsupported, and cannot judge
    #(run.claims.total - run.claims.supported - run.claims.unsupported). Each claim is judged by a fixed rule. One that is not supported here may still hold
    for the paper's own model and problems.
  ]
  #stored("claims")
]

#if run.reproduction [
  = How this run differs from the original

  #let differ = run.set_ups.filter(((_, theirs, ours)) => theirs != ours).map(row => lower(row.first()))
  #if differ == () [
    This run has the paper's data set, number of problems and models.
  ] else [
    This run differs from the original in its #differ.join(", ", last: " and "), so its numbers need
    not match the published ones.
  ]
  The paper does not give its seed, its prompts or its settings for HDBSCAN, so no run can repeat
  it exactly. Nor does it say whether its test is one-sided; ours is, since only that reproduces all
  of its stars. The modes and their verdicts are our addition.

  #let pooled = if run.several { ", over all models" }
  #tabulated((
    title: "The two set-ups",
    header: ("", "The original, as published", "This run"),
    rows: (..run.set_ups, ("Accuracy", run.accuracy.published, run.accuracy.ours + pooled)),
    notes: (),
    right: (false, false, false),
  ))
]

= Limits

- *A verdict is an association.* A model chooses its own steps, and may take one because the problem
  is hard or because it is already lost. The verdicts do not intervene on the model.
- *Only the final answer is graded.* A trace that is right by luck counts as correct, and a wrong
  gold answer makes a sound trace fail.
- *Labels are summaries.* Most modes are defined by a rule, and named after it. An operation or a
  cluster is a group of similar sentences,
  #if "labeller" in run.live [named by #provenance.labeller.] else [shown by a typical one, or by the words that they share.]
  Read its sentences, in `explorer.html`, before relying on its name.
#if count.diagnosed > 0 [
  - *The analyst can be wrong.* Table 1 and every statement about first errors rest on it; the
    verdicts do not. Here it names a step in #grouped(count.located) of
    #plural(count.diagnosed, "wrong trace"), and is not checked against labels. #run.analyst
]
#if count.other_failures > 0 [
  - *Causes are assigned by rules.* The modes are judged without the
    #plural(count.other_failures, "trace") that failed for a cause other than reasoning. A cut-off or
    a loop may itself follow from getting lost.
]
#if count.groups < 200 [
  - *The sample is small.* With #plural(count.groups, "independent unit"), the test has little power, and only large effects can be
    detected.
]
#if count.groups == count.problems [
  - *Problems are taken as independent.* None were grouped. If many are variants of one problem,
    p-values are too small.
]
#if count.without_reference > 0 [
  - *Reference solutions are missing.* For #grouped(count.without_reference) of
    #plural(count.traces, "trace") there is none, so the adjustment for length knows only how much
    the model wrote, not how much the problem needed.
]
#if run.several [
  - *Models are pooled, or tested one at a time.* Tables 1 and 2 pool them, so a cluster may be one
    model's style. Table 3 is corrected within each model, not across them.
]
#if run.clustering != "" [- *The clustering is not exact.* #run.clustering]
#if "validation" not in run.tables [
  - *The methods were not validated on these traces.* The notebook `05_validate` measures their
    false positive rates and their power.
    #if settings.validation [
      It has not been run on these results.
    ] else [
      A study runs it with `validation = true`.
    ]
]

#bibliography("references.yml", title: [References], style: "ieee")

#heading(numbering: none)[Provenance]

#set text(8.5pt, faint)
#set par(justify: false)
#for (role, name) in provenance [#upper(role.first())#role.slice(1): #name. ]
Seed: #settings.seed. All settings are in `manifest.json`, beside this file.
#if run.inputs != () [
  Inputs, each with the start of its SHA-256:
  #run.inputs.map(((name, hash)) => name + " (" + hash.slice(0, 12) + ")").join(", ").
]
#if run.libraries != (:) [
  Software: #run.libraries.pairs().map(pair => pair.join(" ")).join(", ").
]
