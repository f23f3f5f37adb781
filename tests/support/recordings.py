"""Every real trace at hand: the project's recordings, and those in the optional folder beside the checkout."""

from support.analyzer import ROOT

OWN = sorted(
    [*(ROOT / "tests" / "recordings").glob("*/*.db.gz"), *(ROOT / "tests" / "formats").glob("*.db.gz")]
)
SHARED = sorted((ROOT.parent / "shared" / "traces").glob("*/*.gz"))
ALL = OWN + SHARED


def name_of(path):
    return path.name.removesuffix(".gz")
