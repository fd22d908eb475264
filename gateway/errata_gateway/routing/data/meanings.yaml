# Every way in which two questions may differ in their content words and still ask the same.
# An entry is a promise: add one only if no question gets another answer from the exchange.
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
  specifically, exactly, actually, precisely, currently,
  is there, are there, the name of, the names of, in terms of, considered, considered to be,
  considered as, regarded as, right now, at present, at the moment, presently

# On the left, the terms that a phrase on the right is read as. Capitals mark an abbreviation
# that is not a name.
same:
  can: could, may, allowed to, permitted to, able to, is it possible to, is it okay to, is it ok to
  must: have to, need to, required to, obliged to
  should: ought to, supposed to
  to: into, onto, in order to
  specific: particular
  over: above
  under: below, beneath
  on: upon
  versus: vs
  before: prior to
  about: regarding, concerning
  maximum: max, upper limit, at most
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
  approximately: roughly
  mandatory: compulsory, obligatory
  free: free of charge, for free
  nearest: closest
  furthest: farthest
  richest: wealthiest
  prohibit: forbid, banned
  statistical: statistically
  physical: physically
  religion: religious affiliation

  type: kind of, sort of, category, classification, classified, classified as, categorized, categorized as, categorised, class of, type of class, type or class
  example: example and member, example or member, instance and member, instance or member, instance of
  place: location
  length: duration
  country: nation, sovereign state
  territory: administrative territorial entity, administrative entity, administrative division, administrative region, administrative unit
  constituency: electoral district
  company: corporation, firm
  organization: organisation
  film: movie, motion picture
  television: TV
  ship: vessel
  airplane: aeroplane
  bicycle: bike
  taxi: cab
  petrol: gasoline
  fridge: refrigerator
  photo: photograph
  advertisement: advert
  information: info
  examination: exam
  laboratory: lab
  mathematics: math, maths
  university: uni
  vaccine: vaccination
  hypertension: high blood pressure
  hypotension: low blood pressure
  heart attack: myocardial infarction
  refund: money back
  surgery: surgical operation
  wifi: wi fi
  username: user name
  filename: file name
  timeout: time out
  timezone: time zone
  backup: back up
  2fa: two factor authentication, 2FA
  percent: per cent, percentage
  kilometer: kilometre
  meter: metre
  liter: litre
  program: programme
  open hour: opening times, business hours, hours of operation, operating hours, opening hours
  car: automobile
  baggage: luggage
  vacation: paid time off, PTO
  employee: staff, staff member
  doctor: physician
  lawyer: attorney
  medicine: medication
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
  freeze point: freezing point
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
  nationality: citizenship, a citizen, its citizen, country of citizenship
  occupation: profession, do for a living
  native language: mother tongue, native tongue
  forename: first name, given name
  surname: last name, family name
  birth: born
  birth place: birthplace
  birth date: birthdate, DOB
  die: death, pass away
  live: reside, residence
  eponym: named after, named for, named in honor of, named in honour of
  origin: originate, come from, originate from, hail from, originally from

  establish: founded, founding, foundation of, formed, formation of, incepted, inception, come into being, come into existence, first exist
  establisher: founder
  dissolve: dissolution, disband, cease to exist
  writer: author
  write: authored, penned, writing
  build: construct, construction
  manufacturer: maker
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
  delete: erase
  reboot: restart
  close: shut
  handle: deal with
  environment variable: env var, env variable
  memory: RAM
  lifespan: life span
  cause: lead to, result in
  replace: take over from
  reach: get hold of
  use: utilize, utilise, make use of
  help: assist
  stay: remain
  repair: mend
  maintain: upkeep
  release: come out
  contagious: infectious
  number employee: headcount
  return: send back
  pay: make a payment
  apply: submit an application
  expire: expiry, expiration
  marry: marriage, get married
  hire: recruit
  bury: burial, interred
  effective: take effect, come into force, come into effect, go into effect, enter into force
  head: leader
  responsible: in charge of, tasked with
  eat: feed on
  contact: get in touch with
  participate: take part
  broadcast: aired
  material: made of, made from, made out of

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
  - division, region
  - war, conflict
  - stadium, venue
  - artist, performer, musician
  - field, area
  - flag, option, switch
  - university, college
  - price, fare
  - price, fee
  - salary, pay, wage
  - award, prize, honor, honour
  - subject, topic, focus
  - organization, entity
  - purpose, function

# With one of these, a question may be about a word itself, so no synonym stands for it.
aboutWords: >-
  mean, define, spell, spelling, pronounce, pronunciation, plural, singular, synonym, antonym,
  opposite, say, translate, translation, rhyme, word, letter, syllable, abbreviation, stand, tense,
  etymology, difference, differ, anagram

# A question word and the nouns that may take its place. A repair for "where" serves a question
# for a noun in `either`; one for a noun in `either` or `narrower` serves "where".
kinds:
  place:
    either: city, town
    narrower: country, village, region, state, street, stadium, directory, observatory, address
  time:
    either: year, date
    narrower: day, month
  person:
    either: team, club, company, organization, entity, individual, artist, architect
    narrower: man, woman, actor, player, band, group
  length:
    either: day, hour, minutes, minute, week, month, year, period, window, time
  height:
    either: altitude
  amount:
    either: price, fee, fare

# With the topic on the left in both questions, the words of a group on the right may stand for
# each other, and the whole group may be missing from one question. Two groups never stand for
# each other. A verb counts only where its topic is the thing asked for.
implied:
  method: [can, should]
  eponym: [person]
  fare: ["amount, price"]
  deadline: ["time, date"]
  hour: [time]
  birthday: [time]
  address: [place]
  eat: [food]
  spouse: [person]
  manufacturer: [company]
  genre: [type]
  capital: [city]
  fee: ["amount, price, charge", pay]
  salary: ["amount, earn"]
  revenue: ["amount, make, generate"]
  length: [take]
  warranty: ["length, period"]
  population: [people]
  distance: [away]
  maximum: ["allow, can"]
  phone: [numeral]
  email: [address, use]
  port: ["listen, use, run", numeral]
  protocol: [use]
  format: [use]
  algorithm: [use]
  plug: [use]
  voltage: [use]
  timezone: [use]
  gender: [identify]
  default: [use]
  command: ["use, run"]
  version: [numeral]
  numeral: ["phone", "call, dial"]
  currency: [use, "they, people"]
  license: ["use, release", under]
  material: ["use, make"]
  language: ["write, use, implement", speak, "they, people"]
  rate: ["pay, offer", charge]
  symptom: [cause]
  height: [stand]
  river: [flow]
  type: ["example, instance, represent, exemplify, apply, identify, belong, fall", under]
  date: [happen]
  year: [happen]
  time: [happen]
  place: ["happen, hold"]
  country: [happen]
  headquarters: [base]
  position: ["hold, occupy, take", play]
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
  war: ["fight, participate, serve", historic]
  conflict: ["fight, participate, serve"]
  battle: ["fight, participate"]
  university: ["attend, study, go"]
  stadium: [play]
  series: ["origin, appear"]
  fictional: ["appear, origin, character, figure"]
  universe: [fictional]
  constellation: [star]
  label: [record, "release, responsible"]
  network: ["broadcast, air"]
  channel: ["broadcast, air"]
  voice: [type]
  architect: ["design, work"]
  director: [film, "direct, work, helm"]
  publisher: ["publish, release"]
  airport: [operate]
  direct: [film, responsible]
  write: ["book, novel", programming]
  publish: [book]
  sing: [song]
  discover: [make]
  origin: [country]
  person: ["responsible, credit"]
  organization: [responsible]
  company: [responsible]

# The same, the other way round: the word on the left may be missing with any of these topics.
impliedBy:
  amount: >-
    price, weigh, dose, rent, tax, deposit, allowance, budget, capacity, wage, rate, premium, fine,
    penalty, discount, pension, tuition, toll, balance, profit, income, limit, interest, charge,
    surcharge, bonus, deductible
  length: life, period, lifespan, timeout, interval, window, notice, wait, runtime, limitation
  height: altitude, rate
  specific: type, class, example, place
  current: >-
    price, wage, population, capital, executive, president, owner, coach, manager, mayor, minister,
    chairman, head, director, fee, address, team, currency, champion, captain

# Like `implied`, but the word must be on both sides in one form or another.
alike:
  size: ["maximum, limit, can"]
  length: ["maximum, limit, can"]
  number: ["maximum, limit, can"]
  amount: ["maximum, limit"]
  weigh: ["maximum, limit, can"]
  withdraw: ["maximum, limit"]
  discover: ["place, observatory"]
  bury: ["place, cemetery"]
  store: ["place, directory"]
  study: ["place, university"]
  birth: ["place, city"]
  free: ["ship, deliver, delivery"]
  price: ["ship, deliver, delivery"]
  fee: ["ship, deliver, delivery"]
  password: ["change, update"]
  address: ["change, update"]
  account: ["delete, remove", "create, open"]
  book: ["publish, release"]
  edition: ["publish, release"]
  version: ["latest, current"]
  river: ["flow, run"]
  support: ["contact, reach"]
  die: ["method, cause"]
  boil: ["point, temperature"]
  melt: ["point, temperature"]
  freeze: ["point, temperature"]
  place: ["headquarters, base", "study, educate"]
  city: ["headquarters, base"]
  do: ["flag, option"]
  battery: ["life, last"]
  mountain: ["tallest, highest"]
  peak: ["tallest, highest"]
  dose: ["maximum, highest", "minimum, lowest", "start, initial"]
  platform: ["depart, leave"]
  gate: ["depart, leave"]
  pressure: ["decrease, lower"]
  risk: ["decrease, lower"]
  discount: ["offer, have, give"]
  age: ["minimum, lowest, must"]
  speed: ["maximum, top"]
  company: ["acquire, buy", "manufacture, make, produce"]
  person: ["acquire, buy", "manufacture, make", "establish, start", "head, lead", "winner, champion", "defeat, beat"]
  time: ["acquire, buy", "establish, start", "depart, leave"]
  year: ["acquire, buy", "establish, start", "dissolve, end"]
  act: ["pass, enact"]
  law: ["pass, enact"]
  file: ["store, keep, save", "delete, remove"]
  temperature: ["store, keep"]
  flight: ["depart, leave"]
  train: ["depart, leave"]
  terminal: ["depart, leave"]
  order: ["ship, deliver, delivery"]

# Things known by their names, besides people and places: to ask for one is to ask for its name.
named: >-
  capital, currency, language, river, lake, sea, mountain, island, continent, county, province,
  district, territory, constituency, area, airport, station, bridge, building, university, school,
  league, label, network, channel, series, film, book, novel, album, song, work, universe, award,
  constellation, planet, body, family, species, ship, war, battle, party, command, file, function,
  medicine, drug, disease, mascot, dog, cat, cemetery, hospital, museum, product

# Things that are as long as they last.
lasting: >-
  warranty, trial, course, flight, journey, tour, lease, contract, subscription, session, season,
  term, film, show, exam, examination, meeting, period, program, membership, concert, shift

# Nouns that may follow a name without changing what it names.
labels: plan, tier

# Nouns for people, besides those in -er and -or: "What is X's father?" asks who.
people: >-
  father, mother, spouse, wife, husband, son, daughter, sister, brother, child, architect, artist,
  president, executive, chairman, captain, coach, head, star, eponym, king, queen

# With these, "is" and "was" ask the same, because the fact does not change.
timeless: >-
  birth, die, father, mother, brother, sister, son, daughter, write, establish, dissolve, discover,
  invent, create, design, architect, build, compose, paint, release, publish, eponym,
  origin, happen, continent, constellation, fictional, native, gender, war, battle, manufacture,
  material, writer, establisher, discoverer, inventor, creator, composer, painter, illustrator,
  illustrate, tributary

timelessForTitles: direct, director

# The subject of these verbs is the owner of their noun: "X died" and "the death of X".
intransitive: price, die, mean, weigh, live, origin, start, end, happen, specialize, spouse, nationality, open, close, depart, arrive, expire, dissolve, launch, material, eponym, marry, establish, release, headquarters, birth, boil, melt, freeze
