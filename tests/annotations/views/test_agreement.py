from tests.settled import settle_some

PAGE = "/studies/pets/agreement/"


def test_the_page_shows_the_figures_and_links_confusions_to_their_cases(
    client_of, study, ann, bob, judy, rhea, django_assert_max_num_queries
):
    settle_some(study, ann, bob, judy)
    client = client_of(rhea)
    with django_assert_max_num_queries(14):
        page = client.get(PAGE, {"set": "default"}).text
    assert '25.0% <span class="quiet small">(4.6% to 69.9%)' in page
    assert '?between=2.3,3.1&amp;set=default">3 cases' in page
    assert client.get("/studies/pets/cases/?between=2.3,3.1&set=default").text.count("Which") == 3
    assert "ann and bob" in page
    assert "Labels left out as unjudgeable: 2." in page
    assert "Model-labelled: 2 of these labels" in page


def test_a_study_without_labels_reads_undefined_with_the_reason(client_of, rhea):
    undefined = 'undefined <span class="quiet small">(no case has two labels to compare)'
    assert client_of(rhea).get(PAGE).text.count(undefined) == 6


def test_an_unknown_set_is_refused(client_of, rhea):
    assert client_of(rhea).get(PAGE, {"set": "nope"}).status_code == 400


def test_only_researchers_get_in(client_of, ann, judy):
    assert {client_of(each).get(PAGE).status_code for each in (ann, judy)} == {403}
