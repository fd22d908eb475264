# Every way in which two questions may differ in their content words and still ask the same.
# An entry is a promise: add one only if no question gets another answer from the exchange.
# A phrase matches a question's words as written or as lemmas, the longest first.

# What a question word asks for.
asks:
  person: who
  place: where, whereabouts
  time: when
  reason: why, how come, for what reason
  method: how, how do you, how can you, how does one, how do one
  number: how many
  amount: how much
  length: how long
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
  specific, specifically, particular, particularly, exactly, actually, precisely, currently,
  is there, are there, the name of, the names of, in terms of, considered, considered to be,
  considered as, regarded as, in order

# On the left, the terms that a phrase on the right is read as. Capitals mark an abbreviation
# that is not a name.
same:
  can: could, may, able to, is it possible to, is it okay to, is it ok to
  must: have to, need to, required to, obliged to
  should: ought to, supposed to
  to: into, onto
  over: above
  under: below, beneath
  on: upon
  versus: vs
  before: prior to
  about: regarding, concerning
  maximum: max, upper limit, limit, at most
  minimum: min, lower limit, at least
  default: by default
  daily: per day, each day, every day
  weekly: per week, each week, every week
  monthly: per month, each month, every month
  yearly: per year, each year, every year, annual, annually, per annum
  hourly: per hour, each hour, every hour
  main: mainly, primary, primarily, principal, chiefly
  original: originally
  usually: usual, typical, typically, normally
  last: final
  latest: newest, most recent
  largest: biggest
  larger: bigger
  faster: quicker
  fastest: quickest
  cheapest: least expensive
  historic: historical, historically
  geographic: geographical, geographically
  astronomical: astronomically
  fictional: fictitious, fiction

  type: kind, sort, category, class, classification, classify, categorize, categorise
  place: location
  length: duration
  reason: reason why
  method: way, steps, procedure
  city: town
  country: nation
  company: corporation, firm
  organization: organisation
  film: movie, motion picture
  television: TV
  ship: vessel
  car: automobile
  baggage: luggage
  vacation: paid time off, PTO
  employee: staff, staff member
  doctor: physician
  lawyer: attorney
  medicine: medication, drug
  dose: dosage
  disease: illness
  side effect: adverse effect, adverse reaction
  child: kid
  phone: telephone
  email: e mail
  postcode: postal code, zip code
  customer support: customer service, customer care
  directory: folder
  configuration: config
  database: DB
  repository: repo
  documentation: docs
  application: app
  operating system: OS
  url: URL, web address
  website: web site
  color: colour
  center: centre
  license: licence
  specialize: specialise, specialty, speciality, specialization
  price: cost, pricing
  penalty: punishment
  legal: lawful
  illegal: unlawful
  warranty: guarantee
  deadline: due date
  altitude: elevation
  weigh: weight
  boil point: boiling point, boiling temperature
  melt point: melting point, melting temperature
  headquarters: headquarter, headquartered, head office, HQ
  chief executive: CEO, chief executive officer
  chief financial officer: CFO
  chief technology officer: CTO
  chief operate officer: COO
  chairman: chairperson
  record label: music label

  father: dad, male parent
  mother: mom, mum, female parent
  spouse: married to
  gender: sex
  nationality: citizenship, citizen, country of citizenship
  occupation: profession, do for a living
  native language: mother tongue, native tongue
  given name: first name, forename
  surname: last name, family name
  birth: born
  place birth: birthplace
  date birth: birthdate, DOB
  die: death, pass away
  live: reside, residence
  eponym: named after, named for, named in honor of, named in honour of
  origin: originate, come from, originate from, hail from, originally from

  establish: founded, founding, foundation, formed, formation, incepted, inception, come into being, come into existence, first exist
  establisher: founder
  dissolve: dissolution, disband, cease to exist
  writer: author
  write: authored, penned, writing
  build: construct, construction
  manufacturer: maker
  acquire: acquisition
  buy: purchase
  start: begin, commence
  end: finish, come to an end
  happen: occur, take place
  need: require, requirement
  mean: meaning, means, signify, definition
  enable: turn on, switch on, activate
  disable: turn off, switch off, deactivate
  login: log in, sign in, log on, signin
  login to: log into, sign into
  logout: log out, sign out, log off
  signup: sign up
  checkin: check in
  checkout: check out
  change: modify, alter
  fix: resolve
  increase: raise
  decrease: reduce
  depend: rely
  get: receive, obtain
  allow: permitted
  choose: select
  eat: feed on
  contact: get in touch with
  participate: take part
  broadcast: aired
  material: made of, made from, made out of

# Verbs that only tie the answer to the subject. One question may lack them if it names the kind
# of its answer: "Which county is X located in?" and "What is the county of X?".
links:
  locate: located, situated, be found, found in, found on, can i find, can you find, would you find, do you find, lie, exist, home to
  belong: belong, part, member, fall under, fall, pertain
  associate: associated, connected, related, linked, affiliated, involved, association
  contain: contains, houses
  have: have
  called: called, named, titled, known as

# A question word and the nouns that may take its place. A repair for "where" serves a question
# for a noun in `either`; one for a noun in `either` or `narrower` serves "where".
kinds:
  place:
    either: city
    narrower: country, village, region, state, street, stadium, directory, observatory, address
  time:
    either: year, date
    narrower: day, month
  person:
    either: team, company, organization, entity, individual, artist
    narrower: man, woman, actor, player, band, group
  length:
    either: day, hour, minutes, minute, week, month, year, period, window
  amount:
    either: price, fee

# With the topic on the left in both questions, the words of a group on the right may stand for
# each other, and the whole group may be missing from one question. Two groups never stand for
# each other.
implied:
  method: [can, should, go about]
  capital: [city]
  price: [amount]
  fee: ["amount, price, charge, pay"]
  salary: ["amount, earn"]
  revenue: ["amount, make, generate"]
  weigh: [amount]
  dose: [amount]
  length: ["take, last"]
  warranty: ["length, period, last"]
  population: [people]
  distance: [away]
  number: [total]
  phone: [number]
  email: [address]
  port: ["listen, use, run", number]
  default: [use]
  command: ["use, run"]
  version: [number]
  currency: [use]
  license: ["use, release"]
  material: ["use, make"]
  language: ["write, use", speak]
  type: ["example, instance, represent, exemplify, apply", under]
  date: [happen]
  year: [happen]
  time: [happen]
  place: ["happen, hold"]
  country: [happen]
  headquarters: [base]
  position: ["hold, occupy", play]
  role: ["hold, serve", play]
  title: [hold]
  rank: [hold]
  nationality: [hold, country]
  occupation: [work]
  award: ["get, win"]
  sport: ["play, participate, compete"]
  team: [play, sport]
  league: ["play, participate, compete"]
  instrument: [play, musical]
  war: ["fight, participate, serve"]
  conflict: ["fight, participate, serve"]
  battle: ["fight, participate"]
  university: ["attend, study, go"]
  stadium: [play]
  series: ["origin, appear"]
  fictional: ["appear, origin, character"]
  constellation: [star]
  label: [record, "release, responsible"]
  network: [broadcast]
  channel: [broadcast]
  voice: [type]
  architect: [design]
  direct: [film]
  write: ["book, novel"]
  publish: [book]
  sing: [song]
  discover: [make]
  origin: [country]
  person: ["responsible, credit"]
  organization: [responsible]
  company: [responsible]

# Like `implied`, but the word must be on both sides in one form or another.
alike:
  mountain: ["tallest, highest"]
  peak: ["tallest, highest"]
  dose: ["maximum, highest", "minimum, lowest"]
  age: ["minimum, lowest"]
  speed: ["maximum, top"]
  company: ["acquire, buy", "manufacture, make, produce"]
  person: ["acquire, buy", "manufacture, make"]
  time: ["acquire, buy"]
  year: ["acquire, buy"]
  act: ["pass, enact"]
  law: ["pass, enact"]
  file: ["store, keep, save"]
  temperature: ["store, keep"]
  flight: ["depart, leave"]
  train: ["depart, leave"]
  terminal: ["depart, leave"]
  order: ["ship, deliver"]
  broadcast: ["network, channel"]
  fight: ["war, conflict"]
  play: ["position, role"]

# Nouns that may follow a name without changing what it names.
labels: plan, tier

# Nouns for people, besides those in -er and -or: "What is X's father?" asks who.
people: >-
  father, mother, spouse, wife, husband, son, daughter, sister, brother, child, architect, artist,
  president, executive, chairman, captain, coach, head, star, eponym, king, queen

# With these, "is" and "was" ask the same, because the fact does not change.
timeless: >-
  birth, die, father, mother, brother, sister, son, daughter, write, establish, dissolve, discover,
  invent, create, design, architect, build, direct, compose, paint, publish, release, launch, eponym,
  origin, happen, continent, constellation, fictional, native, gender, war, battle, manufacture,
  material, date

# The subject of these verbs is the owner of their noun: "X died" and "the death of X".
intransitive: price, die, mean, weigh, live, origin, start, end, happen, specialize, spouse, nationality, open, close, depart, arrive, expire, dissolve, launch, material, eponym
