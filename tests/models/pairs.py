"""Questions with their answers, on subjects apart from one another and from the calibration's sentences."""

import numpy as np

PAIRS = {
    "Which database holds the invoices?": "Billing keeps all invoices in a Postgres cluster.",
    "How often does the on-call rota change?": "The pager passes to the next engineer every Monday morning.",
    "How long is parental leave?": "New parents get sixteen weeks off at full pay.",
    "What instrument does Mira play?": "Mira: I have been taking cello lessons since March.",
    "When did the volcano last erupt?": "Its most recent eruption, in 1944, buried two villages in lava.",
    "How do I reset my password?": "Choose Forgot login on the sign-in page, and follow the emailed link.",
    "What do pandas eat?": "The giant panda lives almost entirely on bamboo shoots.",
    "Why was the logo redesigned?": "Marketing replaced the old brand mark because it was illegible on phones.",
    "Is there parking at the office?": "Staff may leave their cars in the garage under the building.",
    "How should coffee beans be stored?": "Keep roasted coffee in an airtight tin, away from light.",
}
QUESTIONS, ANSWERS = list(PAIRS), list(PAIRS.values())


def related_and_unrelated(questions, answers):
    cosines = np.array(questions) @ np.array(answers).T
    return cosines.diagonal(), cosines[~np.eye(len(cosines), dtype=bool)]
