"""Score and rank a directory of entrants' files."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypedDict

from kaggle_digits.competition.practice.entrant_files import EntrantFile, list_files_by_team, to_printable_text
from kaggle_digits.competition.practice.local_competition import PracticeCompetition
from kaggle_digits.competition.practice.scoring import Scorer, Scores
from kaggle_digits.competition.practice.teams import encode_team_name
from kaggle_digits.competition.ranking import compute_ranks
from kaggle_digits.data.io.tables import find_table
from kaggle_digits.errors import DigitsError
from kaggle_digits.store.schemas.practice import SubmissionRecord
from kaggle_digits.utils import files
from kaggle_digits.utils.formatting import format_truncated_list

GRADED_REF = 0  # A graded file is not in the list of submissions, whose refs start at 1.


class GradeRow(TypedDict):
    rank: int | None  # None if the file has no score.
    team: str
    file: str
    score: float | None
    private_score: float | None  # None until the competition has closed.
    valid: bool
    fixable: bool
    problems: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class GradedFile:
    file: EntrantFile
    problems: list[str]
    warnings: list[str] = field(default_factory=list)
    is_fixable: bool = False
    scores: Scores | None = None
    is_sample: bool = False  # Whether it is the handout's sample submission, with its name and its single class.


def grade_directory(competition: PracticeCompetition, directory: Path, *, fix: bool) -> list[GradeRow]:
    """Score one file of each team. While the competition is open, it replaces the team's earlier graded file.

    Args:
        competition: The host's competition.
        directory: Holds a file or a subdirectory for each team.
        fix: Whether to also score invalid files whose problems can all be fixed.

    Returns:
        The scored files in the order of their public scores, and then the others.
    """
    scorer = Scorer(competition.solution)
    graded_files = [_grade_team(scorer, team_files, fix) for team_files in list_files_by_team(directory).values()]
    scored_files = [(graded, graded.scores) for graded in graded_files if graded.scores]
    scored_files.sort(key=lambda pair: -pair[1].public)

    with competition.acquire_lock():
        results = competition.read_results()
        if not results.is_closed:
            timestamp = files.format_timestamp()
            key = to_printable_text(competition.workspace.make_relative(directory))
            teams = {encode_team_name(graded.file.team_name) for graded in graded_files}
            records = [_create_record(graded.file, scores, timestamp) for graded, scores in scored_files]
            results.replace_graded(key, teams, records)
            results.write(competition.results_path)

    ranks = compute_ranks([scores.public for _, scores in scored_files])
    rows = [_build_row(graded, rank, results.is_closed) for (graded, _), rank in zip(scored_files, ranks, strict=True)]
    return rows + [_build_row(graded, None, results.is_closed) for graded in graded_files if not graded.scores]


def _grade_team(scorer: Scorer, team_files: list[EntrantFile], fix: bool) -> GradedFile:
    """Return the one of a team's files that counts, with a warning that names its other submission files."""
    graded_files = [_grade_file(scorer, file, fix) for file in team_files]
    selected, *others = sorted(graded_files, key=_get_selection_priority, reverse=True)
    other_names = [other.file.name for other in others if other.is_fixable and not other.is_sample]
    if not other_names:
        return selected
    warning = f"One file counts for each team, so these do not: {format_truncated_list(other_names)}."
    return replace(selected, warnings=[*selected.warnings, warning])


def _get_selection_priority(graded: GradedFile) -> tuple[int, ...]:
    """Return a key that is highest for a team's newest submission file. Scores have no part in it."""
    file = graded.file
    return (
        not graded.is_sample,
        graded.is_fixable,
        file.is_table,
        file.is_csv,
        not file.has_sample_name,
        file.path.stat().st_mtime_ns,
    )


def _grade_file(scorer: Scorer, file: EntrantFile, fix: bool) -> GradedFile:
    if not file.is_table:
        return GradedFile(file, problems=["It is not a CSV file. Save the submission as CSV."])
    try:
        validation = scorer.validate_file(find_table(file.path, "submission"))
    except (DigitsError, OSError) as error:
        return GradedFile(file, problems=[to_printable_text(error)])

    scores = None
    if validation.labels is not None and (fix or not validation.problems):
        scores = scorer.compute_scores(validation.labels)
    return GradedFile(
        file,
        problems=[to_printable_text(problem) for problem in validation.problems],
        warnings=validation.warnings,
        is_fixable=validation.labels is not None,
        scores=scores,
        is_sample=file.has_sample_name and len(set(validation.labels or ())) == 1,
    )


def _create_record(file: EntrantFile, scores: Scores, timestamp: str) -> SubmissionRecord:
    return SubmissionRecord(
        ref=GRADED_REF,
        time=timestamp,
        description=file.name,
        status="complete",
        public_score=scores.public,
        private_score=scores.private,
        team=encode_team_name(file.team_name),
    )


def _build_row(graded: GradedFile, rank: int | None, is_closed: bool) -> GradeRow:
    return GradeRow(
        rank=rank,
        team=graded.file.team_name,
        file=graded.file.name,
        score=graded.scores.public if graded.scores else None,
        private_score=graded.scores.private if graded.scores and is_closed else None,
        valid=not graded.problems,
        fixable=graded.is_fixable,
        problems=graded.problems,
        warnings=graded.warnings,
    )
