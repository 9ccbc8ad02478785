"""Create the competition that a workspace is bound to. Kaggle's modules import `requests`, so they load on demand."""

from kaggle_digits.competition.practice.local_competition import PracticeCompetition
from kaggle_digits.competition.practice.teams import parse_team_name
from kaggle_digits.competition.protocol import Competition
from kaggle_digits.errors import DigitsError
from kaggle_digits.store.workspace import PRACTICE_COMPETITION, Workspace


def resolve_team(workspace: Workspace, team_name: str | None) -> str | None:
    """Return the team that `--team` names, or None for the workspace's own.

    Raises:
        DigitsError: If `team_name` is invalid, or is given and `workspace` is not a practice competition.
    """
    if team_name is None:
        return None
    if workspace.competition != PRACTICE_COMPETITION:
        raise DigitsError("--team is for a practice competition. On Kaggle, your account decides the team.")
    return parse_team_name(team_name)


def create_competition(workspace: Workspace, team: str | None = None, *, slug: str | None = None) -> Competition:
    """Return a competition, without contacting it.

    Args:
        workspace: The workspace that takes part.
        team: The result of `resolve_team`.
        slug: A competition to use instead of the one that `workspace` is bound to.
    """
    slug = slug or workspace.competition
    if slug == PRACTICE_COMPETITION:
        return PracticeCompetition(workspace, team)

    from kaggle_digits.competition.kaggle import KaggleCompetition

    return KaggleCompetition(slug)
