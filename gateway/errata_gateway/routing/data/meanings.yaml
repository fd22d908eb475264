# With the other files here, every way in which two questions may differ in their content words
# and still ask the same. Add an entry only if no question gets another answer from the exchange.
# A phrase matches a question's words as written or as lemmas, the longest first.

# What a question word asks for.
asks:
  what: >-
    which one, which ones, what specific, which specific, what particular, which particular
  person: who
  place: where, whereabouts
  time: when
  reason: why, how come, for what reason, what is the reason why, what is the reason that
  method: >-
    how, how do you, how can you, how does one, what is the way to, what are the steps to, what is the procedure to, what is the process to,
    what is the best way to, what is the process for, steps to, what do i do to,
    what do i need to do to
  number: how many
  number employee: how many people work
  amount price: how expensive
  amount: how much
  length: how long, how much time
  age: how old
  height: how tall, how high
  size: how big, how large
  distance: how far
  speed: how fast
  depth: how deep
  width: how wide
  weigh: how heavy
  frequency: how often, how frequently
  population: how many people live, how many people reside, how many inhabitants, how many residents, how populous
  whose: whose

# Words that add nothing.
fillers: >-
  specifically, exactly, actually, precisely, currently,
  is there, are there, the name of, the names of, in terms of, considered, considered to be,
  considered as, regarded as, right now, at present, at the moment, presently

# Verbs that only tie the answer to the subject. One question may lack them if it names the kind
# of its answer: "Which county is X located in?" and "What is the county of X?".
links:
  locate: located, situated, be found, found in, found on, can i find, can you find, would you find, do you find, lie in, exist in
  belong: belong, part, member, fall under, fall into, pertain
  associate: associated, connected, related, linked, affiliated, involved, have associations, associations
  contain: contains, houses, include, encompass, home to
  have: have
  called: called, named, titled, known as

# Nouns that may stand for each other only as the thing asked for: "Which town...?"
heads:
  - city, town
  - type, class, kind
  - gender, sex
  - medicine, drug
  - occupation, job
  - company, business
  - team, club
  - network, channel
  - position, role
  - territory, region
  - war, conflict
  - stadium, venue
  - artist, performer, musician
  - field, area
  - industry, sector
  - flag, option, switch
  - university, college
  - price, fare
  - price, fee
  - salary, pay, wage
  - award, prize, honor, honour
  - subject, topic, focus
  - organization, entity
  - purpose, function
  - religion, faith
  - award, accolade

# The same, only right after the question word: "Which area...?", but not "What is the area of...?".
headsAsked:
  - area, locality
  - award, recognition
  - recognition, designation, honor, distinction

# Joined by "or" as the thing asked for, the second adds nothing: "What role or title...?"
alternatives:
  - position, role, title, occupation, job
  - award, prize, honor, honour, recognition, title, accolade, distinction, designation
  - field, area, discipline
  - organization, entity, group, institution

# After one of these, "on" means "about": a position on X is not a position at X.
topical: information, position, view, opinion, report, book, article, paper, film, research, study, lecture

# With one of these, "within" means no more than "in".
placed: locate, belong, position, role, title, type, recognition, designation

# With one of these, a question may be about a word itself, so no synonym stands for it.
aboutWords: >-
  mean, define, spell, spelling, pronounce, pronunciation, plural, singular, synonym, antonym,
  opposite, say, translate, translation, rhyme, word, letter, syllable, abbreviation, stand, tense,
  etymology, difference, differ, anagram

# A question word and the nouns that may take its place. A repair for "where" serves a question
# for a noun in `either`; one for a noun in `either` or `narrower` serves "where". So does
# one for a noun in `withVerb`, if a shared verb says what happened there. A repair for "where"
# also serves any of these nouns if its answer is plainly of that kind: see kinds.yaml.
kinds:
  place:
    either: city, town
    narrower: country, village, region, state, street, stadium, directory, observatory, address
    withVerb: >-
      university, college, school, institution, museum, library, hospital, cemetery, venue,
      facility, area, county, province, district, island, database, publication, region
  time:
    either: year, date
    narrower: day, month
  person:
    either: team, club, company, organization, entity, individual, artist, architect
    narrower: man, woman, actor, player, band, group
    withVerb: survey, observatory, publisher
  length:
    either: day, hour, minutes, minute, week, month, year, period, window, time
  height:
    either: altitude
  amount:
    either: price, fee, fare

# Things known by their names, besides people and places: to ask for one is to ask for its name.
named: >-
  capital, currency, language, river, lake, sea, mountain, island, continent, county, province,
  district, territory, constituency, area, airport, station, bridge, building, university, school,
  league, label, network, channel, series, film, book, novel, album, song, work, universe, award,
  constellation, planet, body, family, species, ship, war, battle, party, command, file, function,
  forename, surname, medicine, drug, disease, mascot, dog, cat, cemetery, hospital, museum, product

# Things that are as long as they last.
lasting: >-
  warranty, trial, course, flight, journey, tour, lease, contract, subscription, session, season,
  term, film, show, exam, examination, meeting, period, program, membership, concert, shift

# Nouns that may follow a name without changing what it names.
labels: plan, tier

# Nouns for people, besides those in -er and -or: "What is X's father?" asks who.
people: >-
  father, mother, spouse, wife, husband, son, daughter, sister, brother, child, architect, artist,
  president, executive, chairman, captain, coach, head, star, eponym, king, queen, sibling, parent

# Like people, these do things to what they belong to: X's network is the one that aired X.
makers: network, channel, label, company, organization

# With these, "is" and "was" ask the same, because the fact does not change.
timeless: >-
  birth, die, father, mother, brother, sister, son, daughter, write, establish, dissolve, discover,
  invent, create, design, architect, build, compose, paint, release, publish, eponym,
  origin, happen, continent, constellation, fictional, native, gender, war, battle, manufacture,
  material, writer, establisher, discoverer, inventor, creator, composer, painter, illustrator,
  illustrate, tributary, bury

timelessForTitles: >-
  direct, director, perform, performer, develop, developer, screenwriter, cinematographer

# These hold both ways, so their two sides may change places.
mutual: spouse, marry

# Before a verb in -ing these add nothing: to be responsible for publishing is to publish.
duties: responsible, credit, tasked
# Nor before these: to be responsible for the design of X is to design it.
deeds: >-
  publication, creation, design, organization,
  distribution, manufacture, founding, establishment, construction, discovery,
  invention

# The subject of these verbs is the owner of their noun: "X died" and "the death of X".
intransitive: price, die, mean, weigh, live, origin, start, end, happen, specialize, spouse, nationality, open, close, depart, arrive, expire, dissolve, launch, material, eponym, marry, establish, release, headquarters, birth, boil, melt, freeze
