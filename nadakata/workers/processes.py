"""How many processes or threads to use."""

from nadakata.core.errors import UsageError


def count_cores(jobs: int | None) -> int:
    """`jobs`, or every core that this process may use, within a container's quota too."""
    if jobs is None:
        import loky

        return loky.cpu_count()
    if jobs < 1:
        raise UsageError(f"--jobs must be 1 or more, not {jobs}.")
    return jobs
