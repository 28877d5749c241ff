import sys
from datetime import timedelta
from importlib import import_module
from inspect import signature

import pytest
from django.db import transaction
from django.db.models.expressions import RawSQL
from django.utils import timezone

from annotations.models import Case, Seat, Study
from annotations.selectors.prepared import Prepared
from annotations.services.studies import create_study
from tests.builders import add_cases
from tests.real_data import ROOT
from tests.threads import in_threads

APPS = ("annotations", "diagnostics", "memeval_site")


def cases(*, keys, but, study):
    found = Case.objects.filter(source_key__in=keys, study__slug=study).exclude(source_key__in=but)
    return found.select_related("study").order_by("pk")


@pytest.mark.parametrize("keys", [[], ["q1"], ["q3", "q1", "q2"], ["%s", "q2' OR '1"]])
@pytest.mark.parametrize("but", [[], ["q1"], ["q2", "q3"]])
def test_it_gives_the_rows_of_the_plain_queryset(study, keys, but):
    add_cases(study, 3)
    add_cases(create_study(slug="other"), 3)
    prepared = Prepared(cases)
    for slug in ("pets", "other", "none"):
        expected = list(cases(keys=keys, but=but, study=slug))
        assert prepared(keys=keys, but=but, study=slug) == expected
        assert prepared.first(study=slug, but=but, keys=keys) == next(iter(expected), None)


def test_it_builds_once_and_reads_afresh_each_time(study, django_assert_num_queries):
    add_cases(study)
    built = []
    prepared = Prepared(lambda **given: built.append(given) or cases(**given))
    for held_back in (["a"], ["b"]):
        Study.objects.update(excluded_categories=held_back)
        with django_assert_num_queries(1):
            [case] = prepared(keys=["q1"], but=[], study="pets")
            assert case.study.excluded_categories == held_back
    assert len(built) == 1


def test_it_compares_times_as_the_database_stores_them(study, ann):
    add_cases(study)
    now = timezone.now()
    Seat.objects.filter(number=1).update(annotator=ann.user, lease_expires_at=now)
    expired = Prepared(lambda at: Seat.objects.filter(lease_expires_at__lte=at))
    assert [seat.lease_expires_at for seat in expired(at=now)] == [now]
    assert expired(at=now - timedelta(microseconds=1)) == []


@pytest.mark.django_db(transaction=True)
def test_each_thread_reads_through_its_own_connection():
    names = Prepared(lambda slug: Study.objects.filter(slug=slug).values_list("name", flat=True))
    assert names(slug="a") == []

    def read_uncommitted(slug):
        with transaction.atomic():
            create_study(slug=slug)
            return names(slug=slug)

    assert in_threads(read_uncommitted, "abcd") == [["a"], ["b"], ["c"], ["d"]]


def branches_in(build):
    """The places where code other than the ORM's looks at the value of an argument."""
    found = []

    def note():
        caller = sys._getframe(2)
        if not caller.f_globals["__name__"].startswith("django."):
            found.append(f"{caller.f_code.co_filename}:{caller.f_lineno}")

    class Watched(RawSQL):
        def __bool__(self):
            return note() or True

        def __eq__(self, other):
            return note() or self is other

        def __hash__(self):
            return note() or id(self)

    build(**{name: Watched("%s", [name]) for name in signature(build).parameters})
    return found


def test_no_prepared_query_branches_on_an_argument(db):
    for package in APPS:
        for path in (ROOT / package).rglob("*.py"):
            if "import Prepared" in path.read_text("utf-8"):
                import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    modules = [each for name, each in sys.modules.items() if name.startswith(APPS)]
    values = [value for module in modules for value in vars(module).values()]
    values += [each for value in values if type(value) is dict for each in value.values()]
    queries = {each for each in values if type(each) is Prepared}
    assert len(queries) > 15
    assert [place for query in queries for place in branches_in(query.build)] == []


@pytest.mark.parametrize(
    "build",
    [
        lambda slug: Study.objects.filter(slug=slug) if slug else Study.objects.all(),
        lambda slug: Study.objects.filter(slug=slug, illustrative=slug == "demo"),
        lambda slug: Study.objects.filter(slug=slug, illustrative=slug in {"demo"}),
    ],
)
def test_a_branch_on_an_argument_is_found(build):
    assert branches_in(build) == [f"{__file__}:{build.__code__.co_firstlineno}"]


@pytest.mark.parametrize(
    "build",
    [
        lambda slug: Study.objects.filter(slug=f"{slug}-copy"),
        lambda slug: Study.objects.filter(illustrative=isinstance(slug, str)),
    ],
)
def test_an_argument_that_reaches_no_lookup_fails_loudly(db, build):
    with pytest.raises(TypeError, match="must hand each of its arguments to a lookup"):
        Prepared(build)(slug="pets")


def test_none_is_no_argument(db):
    with pytest.raises(TypeError, match="takes no None"):
        Prepared(lambda slug: Study.objects.filter(slug=slug))(slug=None)
