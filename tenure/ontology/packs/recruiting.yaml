name: recruiting
description: Openings, and the people who apply for them.

types:
  Employer:
    description: An organisation that hires.
    parent: Organization
    attributes: {careers_url: text, hiring: boolean}
  Candidate:
    parent: Person
    attributes: {available_from: date, years_of_experience: number}
  Opening:
    description: A job to be filled.
    attributes: {currency: text, remote: boolean, salary_max: number, salary_min: number, seniority: text}
  Application:
    description: One person's way towards one opening.
    attributes: {applied_on: date, stage: text}
  Interview:
    parent: Event
    attributes: {verdict: text}
  Skill:
    parent: Topic

relations:
  opening_at: {phrase: is an opening at, domain: [Opening], range: [Organization], cardinality: one}
  submitted_by: {phrase: was submitted by, domain: [Application], range: [Person], cardinality: one}
  application_for: {phrase: is an application for, domain: [Application], range: [Opening], cardinality: one}
  interviewed_by: {phrase: was interviewed by, domain: [Candidate], range: [Person]}
  referred_by: {phrase: was referred by, domain: [Candidate], range: [Party]}
  has_skill: {phrase: has the skill, domain: [Person], range: [Skill, Technology]}
  requires_skill: {phrase: requires the skill, domain: [Opening], range: [Skill, Technology]}
  filled_by: {phrase: is filled by, domain: [Opening], range: [Person], cardinality: one}
