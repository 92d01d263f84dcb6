"""The observations' numbers, which are the same in the report's text, its pages and every chart."""

from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import evidence, questions
from workbench.core.examination import observations
from workbench.core.examination.observations import Observation


def number_observations(snapshot: CaseSnapshot) -> dict[Observation, int]:
    """Return each observation's number, in the order of the report: question by question."""
    ordered_observations = [
        observation
        for question in questions.list_questions(snapshot)
        for observation in evidence.list_observations(snapshot, question)
    ] + observations.list_sorted_observations(snapshot)
    return {
        observation: number
        for number, observation in enumerate(dict.fromkeys(ordered_observations), 1)
    }


def format_numbered_title(observation: Observation, number: int) -> str:
    return f"{number}. {observations.format_habit(observation.habit)}: {observation.finding_text}"


def format_key_entry(snapshot: CaseSnapshot, observation: Observation, number: int) -> str:
    """Return the title with the compared samples, for a chart that is read without the report."""
    pair_label = observations.format_observation_pair(snapshot, observation)
    return f"{format_numbered_title(observation, number)} ({pair_label})"
