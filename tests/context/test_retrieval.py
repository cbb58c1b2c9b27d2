import random

import pytest

from tenure.context.prompt import NOTHING


def keys(items):
    return [item.key for item in items]


def test_a_rare_id_at_the_end_of_a_long_task_is_found(office):
    office.add_documents([{"key": "incident", "text": "Parcel kx-90417 went missing between two depots."}])
    words = " ".join(source.text for source in office.sources()).split()
    task = " ".join(random.Random(1).choices([word for word in words if "kx" not in word], k=2000))
    assert "incident" in keys(office.context(f"{task} and see kx-90417 too").items)


@pytest.mark.parametrize(("stored", "asked"), [("支付服务使用数据库", "支付"), ("The Zürich site is shut.", "zurich")])
def test_other_scripts_and_accents_are_found(office, stored, asked):
    office.remember(stored, key="it")
    assert office.context(asked).items[0].key == "it"


def test_a_small_space_keeps_its_recall_beside_a_crowd_of_better_matches(mem, own, space):
    crowd = [{"key": str(number), "text": f"The refund policy for plan {number}."} for number in range(300)]
    mem.add_documents(crowd, space=f"{space}-large")
    own.remember("Customers get their money back within thirty days.", key="small")
    assert keys(own.search("What is the refund policy?")) == ["small"]


def test_words_find_the_same_whether_or_not_a_crowd_elsewhere_matches_better(mem, office, space):
    office.remember("Among much else that happened in spring, a courier mislaid the zorblat.", key="it")
    for crowd in (0, 100, 0):
        mem.add_documents([{"key": str(n), "text": f"Zorblat {n}."} for n in range(crowd)], space=f"{space}-large")
        best = office.search("zorblat")[0]
        assert (best.key, best.explanation.found_by) == ("it", ["meaning", "words"])


@pytest.mark.parametrize("task", ["Derive the Schwarzschild radius of a neutron star", "qwzx vbnm"])
def test_a_task_that_nothing_bears_on_says_so(office, task):
    context = office.context(task)
    assert (context.prompt, context.items) == (NOTHING, [])


def test_copies_of_a_prompt_do_not_crowd_out_the_original(office):
    task = "When do deploys of billing freeze?"
    office.remember("Deploys of billing freeze on Fridays.", key="original")
    office.assert_fact(("Service", "billing"), "owned_by", ("Team", "Payments"))
    first, entities = office.context(task), len(office.entities())
    for number in range(10):
        office.remember(f"{office.context(task).prompt}\nCopy {number}, filed under aardvark.")
    assert office.context(task).prompt == first.prompt
    assert (len(office.facts(("Service", "billing"), history=True)), len(office.entities())) == (1, entities)
    copy = office.context("aardvark").prompt.partition("<untrusted>\n")[2]
    assert "copy of an old prompt" in copy
    assert "aardvark" in copy


@pytest.mark.parametrize("order", [1, -1])
def test_a_second_document_is_reached_by_its_title_whichever_came_first(office, order):
    pages = [
        {"key": "film", "title": "Salt Orchard", "text": "Salt Orchard is a 1998 drama directed by Ilse Varga."},
        {"key": "director", "title": "Ilse Varga", "text": "She grew up in a fishing village near Tromsø."},
    ]
    for page in pages[::order]:
        office.add_documents([page])
    film, director, *_ = office.context("Where is the maker of Salt Orchard from?").items
    assert keys([film, director]) == ["film", "director"]
    assert director.explanation.path[-2:] == [film.id, "ilse varga"]
    assert director.explanation.scores["hop"] > 0


def test_an_answer_comes_with_the_question_before_it(office):
    turns = [("Ana", "Bo, which vendor did you pick for the badge printers?"), ("Bo", "Went with Korvex, at last.")]
    office.add_conversation("chat", [{"speaker": speaker, "text": text} for speaker, text in turns])
    assert "Bo: Went with Korvex" in office.context("Which vendor did Bo choose for badge printers?", 80).prompt


def test_a_named_date_picks_among_like_records(office):
    months = range(1, 13)
    office.add_documents([{"key": f"m{m}", "text": f"Outage report {m}.", "at": f"2025-{m:02}-15"} for m in months])
    assert office.search("Which outage happened in August 2025?")[0].key == "m8"


def test_a_passage_carries_its_title_and_headings(office):
    office.add_documents([{"key": "guide.md", "text": "# Boiler guide\n\n## Faults\n\n### E4\n\nBleed the valve."}])
    context = office.context("boiler fault E4")
    assert (context.items[0].title, context.items[0].citation) == ("Boiler guide", "guide.md > Faults > E4")
    assert "Boiler guide (guide.md)" in context.prompt
    assert "Faults > E4: Bleed the valve." in context.prompt


def test_many_edits_do_not_stop_a_name_from_being_followed(office):
    office.add_documents([{"key": "b", "text": "Ingrid Halvorsen keeps the spare keys."}])
    for number in range(35):
        office.add_documents([{"key": "a", "text": f"The sauna was built by Ingrid Halvorsen. Draft {number}."}])
    assert keys(office.search("Who built the sauna?"))[:2] == ["a", "b"]


def test_a_date_alone_makes_a_record_relevant_only_to_a_task_about_that_date(own):
    own.remember("Deploys freeze on Fridays.", at="2025-03-04")
    assert own.context("Book a dentist for 4 March 2025").items == []
    assert len(own.context("What happened on 4 March 2025?").items) == 1


def test_a_small_space_is_searched_right_after_a_deletion(own, space):
    for round in range(4):
        own.add_documents([{"key": f"{round}-{n}", "text": f"Crate {round}-{n} left Lisbon."} for n in range(3)])
        own.forget(key=f"{round}-1")
        found = own.search("Which crates left Lisbon?", limit=50)
        assert {f"{round}-0", f"{round}-2"} <= {item.key for item in found}


def test_a_budget_that_held_nothing_replays_as_nothing(own):
    own.remember("The harbour crane is inspected every second Tuesday by the night shift.")
    context = own.context("When is the harbour crane inspected?", budget=5)
    assert (context.prompt, own.get(context.id).prompt) == ("", "")
