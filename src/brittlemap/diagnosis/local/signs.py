"""The signs, each from 0 to 1, that a statement is or is not where a solution goes wrong."""

import re

from brittlemap.diagnosis.local.backsolve import is_round
from brittlemap.diagnosis.local.evidence import Evidence, similarity
from brittlemap.diagnosis.local.givens import key, keys
from brittlemap.diagnosis.local.solution import Result, Statement

Signs = dict[str, float]

_NAMES_OPERATION = re.compile(r"(?i)\b(?:add|subtract|multipl|divid|sum|difference|minus|plus)")
_MOST_RESULTS = 6  # of one statement


def signs_of(evidence: Evidence, statement: Statement) -> Signs:
    """The signs that a statement has. It has one if any of its results does."""
    signs = _of_content(evidence, statement) | _of_wording(evidence, statement)
    for result in statement.results[:_MOST_RESULTS]:
        found = _of_value(evidence, result) | _of_operands(evidence, result)
        for name, value in (found | _of_repair(evidence, result)).items():
            if value > signs.get(name, 0):
                signs[name] = value
    return {name: float(value) for name, value in signs.items() if value}


def _of_content(evidence: Evidence, statement: Statement) -> Signs:
    bare = not statement.results
    false = statement.false is not None
    intended = any(key(result.exact) in evidence.reached for result in statement.results)
    return {
        "false calculation": false,
        "false, but set up as in the reference": false and intended,
        "false, from inputs astray": false
        and any(r in evidence.tainted for r in statement.results),
        "unsourced number": bool(statement.unsourced),
        "symbolic": statement.symbolic,
        "has a result": not bare,
        "has no number": not statement.numbers,
        "only repeats": bare and bool(statement.repeats),
        "repeats the answer": bare and evidence.final in statement.repeats,
    }


def _of_wording(evidence: Evidence, statement: Statement) -> Signs:
    words, numbers, question = statement.words, keys(statement.numbers), evidence.question
    echo, source = max(
        ((similarity(words, one.words), one.numbers) for one in question.sentences),
        default=(0, set()),
        key=lambda pair: pair[0],
    )
    # A right number under a wrong name is worded like a line with another result.
    values = {form for r in statement.results or statement.repeats for form in r.forms}
    own = other = missed = 0.0
    for line in evidence.reference.statements:
        if line.results and (likeness := evidence.likeness(words, line.words)):
            if any(result.forms & values for result in line.results):
                own = max(own, likeness)
            else:
                other = max(other, likeness)
                missed = max(missed, likeness * (line.results[-1] in evidence.missed))
    new = words - question.words - evidence.reference.words
    bare = not statement.results
    return {
        "length": min(len(words), 20) / 20,
        "echoes the question": echo,
        "restates the question": bare and echo > 0.6 and numbers <= source,
        "echoes with other numbers": echo * bool(bare and numbers - source),
        "plans an operation": bare
        and not statement.symbolic
        and bool(_NAMES_OPERATION.search(statement.text)),
        "like what is asked": evidence.likeness(words, question.asked),
        "new words": len(new) / (len(words) + 2),
        "like its own reference line": own,
        "like another reference line": other * bool(values),
        "like a missed line": missed,
        "like an ignored sentence": max(
            (evidence.likeness(words, one.words) for _, one in evidence.ignored), default=0
        ),
    }


def _of_value(evidence: Evidence, result: Result) -> Signs:
    off, astray = result not in evidence.agreed, result in evidence.astray
    tainted, on_path = result in evidence.tainted, result in evidence.on_path
    whole = all(value == int(value) for value in result.operands)
    gold = set() if evidence.gold is None else {key(evidence.gold)}
    followed = [
        other
        for other in evidence.reference.results
        if any(source.forms & result.forms for source in other.inputs)
    ]
    return {
        "reaches a reference result": not off,
        "reaches the correct answer": bool(gold & result.forms),
        "off the reference": off,
        "off on the path": off and on_path and result not in evidence.vindicated,
        "astray": astray,
        "astray on the path": astray and on_path,
        "astray from sound inputs": astray and not tainted,
        "tainted": tainted,
        "vindicated": result in evidence.vindicated,
        "the reference goes on otherwise": bool(followed)
        and all(r in evidence.missed for r in followed),
        "on the path": on_path,
        "final": result is evidence.final,
        "dead end": result not in evidence.used and result is not evidence.final,
        "unshown": not result.shown,
        "negative": result.value < 0 and not evidence.signed,
        "turns fractional": whole and abs(result.exact - round(result.exact)) > 1e-6,
    }


def _of_operands(evidence: Evidence, result: Result) -> Signs:
    reference, given = evidence.reference, evidence.question.given
    operands, off = keys(result.operands), result not in evidence.agreed
    fresh = operands - keys(source.value for source in result.inputs)
    missed = [keys(other.operands) for other in evidence.missed] if off and operands else []
    same = [keys(other.operands) for other in reference.results if other.forms & result.forms]
    return {
        "same calculation": operands in same,
        "uses only givens": bool(operands) and not result.inputs,
        "uses a given twice": any(evidence.uses[number] > 1 for number in operands & given),
        "uses common knowledge": bool(fresh - given),
        "same operands, other result": operands in missed,
        "lacks an operand": any(operands < other for other in missed),
        "has an extra operand": any(other and operands > other for other in missed),
        "swaps an operand": any(
            len(operands - other) == len(other - operands) == 1 < len(other) for other in missed
        ),
        "many operands": len(result.operands) > 2,
    }


def _of_repair(evidence: Evidence, result: Result) -> Signs:
    if (needed := evidence.needed.get(result)) is None:
        return {}
    inner = result is not evidence.final
    return {
        "repair is round": inner and is_round(needed, result),
        "repair is a reference result": inner and key(needed) in evidence.reached,
        **{f"repair by {means}": True for means in evidence.repairs(result)},
    }
