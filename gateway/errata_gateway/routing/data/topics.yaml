# Words that two questions may differ in only beside a certain topic. See meanings.yaml.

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
  type:
    - example, instance, represent, exemplify, belong, fall, correspond
    - under
    - distinct
  date: [happen]
  year: [happen]
  time: [happen]
  place: ["happen, hold"]
  country: [happen]
  headquarters: [base]
  position: ["hold, occupy, fill, fulfill, serve", play]
  role: ["hold, occupy, fill, fulfill, serve", play]
  religion: ["follow, practice, practise, adhere"]
  title: ["hold, have, possess"]
  rank: [hold]
  degree: ["hold, possess, earn, get"]
  qualification: ["hold, possess, earn, get"]
  faith: ["follow, practice, practise, adhere"]
  surname: [bear]
  designation: ["hold, get, possess"]
  recognition: ["hold, get"]
  distinction: [hold]
  party: [represent]
  ethnic: [identify]
  office: ["hold, occupy, fill, serve"]
  period: [time]
  nationality: [hold, country]
  occupation: [work]
  award: ["get, win, earn, achieve"]
  prize: ["get, win"]
  honor: ["get, win", hold]
  sport: ["play, participate, compete, engage, practice"]
  genre: [type, fall, under]
  team: [play, sport]
  league: ["play, participate, compete"]
  instrument: ["play, perform", musical]
  war: ["fight, participate, serve", historic]
  conflict: ["fight, participate, serve, engage"]
  battle: ["fight, participate"]
  university: ["attend, study, go"]
  stadium: [play]
  series: ["origin, appear"]
  fictional: ["appear, origin, character, figure"]
  universe: [fictional]
  constellation: [star]
  label: [record, "release, responsible", under]
  network: ["broadcast, air"]
  channel: ["broadcast, air"]
  voice: [type]
  architect: ["design, work"]
  director: [film, "direct, work, helm"]
  publisher: ["publish, release"]
  airport: [operate]
  direct: [film]
  write: ["book, novel", programming]
  publish: [book]
  sing: [song]
  discover: [make]
  origin: [country]

# The same, the other way round: the word on the left may be missing with any of these topics.
impliedBy:
  amount: >-
    price, weigh, dose, rent, tax, deposit, allowance, budget, capacity, wage, rate, premium, fine,
    penalty, discount, pension, tuition, toll, balance, profit, income, limit, interest, charge,
    surcharge, bonus, deductible
  length: life, period, lifespan, timeout, interval, window, notice, wait, runtime, limitation
  height: altitude, rate
  specific: type, class, example, place, field, city, concept
  geographic: locate, region, territory, division, area, place
  prestigious: title, award, recognition, honor, distinction
  distinguish: title, award, recognition, honor
  immediate: parent
  direct: parent
  nearest: parent
  religious: faith
  political: party
  astronomical: discover
  current: >-
    price, wage, population, capital, executive, president, owner, coach, manager, mayor, minister,
    chairman, head, director, fee, address, team, currency, champion, captain

# A question may lack the word on the left where the repair's wording has it before one of these
# nouns. It may not add it.
droppable:
  main: subject, topic, creator, writer, occupation, genre, material, ingredient, field
  underlie: cause
  larger: type, class, entity, work, structure, group
  major: body
  notable: student, work
  significant: event
  general: type, class
  gaming: platform
  online: platform
  architectural: style
  railway: line
  educational: institution
  heritage: designation
  military: branch, rank
  drainage: basin
  legislative: body
  academic: degree, field, subject
  historic: period
  traditional: division

# Like `implied`, but the word must be on both sides in one form or another.
alike:
  size: ["maximum, limit, can"]
  length: ["maximum, limit, can"]
  number: ["maximum, limit, can"]
  amount: ["maximum, limit"]
  weigh: ["maximum, limit, can"]
  withdraw: ["maximum, limit"]
  discover: ["place, observatory, site"]
  student: ["notable, prominent, distinguish, significant, renowned, famous"]
  work: ["notable, prominent, significant, renowned, famous"]
  body: ["astronomical, celestial"]
  feature: ["physical, geographic, geological, natural"]
  office: ["hold, occupy, serve", "position, role"]
  hold: ["position, office, role"]
  heritage: ["designation, status"]
  publish: ["organization, entity, company, publisher"]
  own: ["organization, entity, company"]
  owner: ["organization, entity, company"]
  develop: ["organization, entity, company"]
  operate: ["organization, entity, company"]
  manufacture: ["organization, entity, company"]
  distribute: ["organization, entity, company"]
  follow: ["event, tournament"]
  precede: ["event, tournament"]
  traditional: ["division, area"]
  examination: ["participate, undertake, undergo, take"]
  assessment: ["participate, undertake, undergo, take"]
  legislative: ["period, session, term"]
  county: ["historic, traditional"]
  event: ["notable, significant, major, important", "participate, compete"]
  church: ["dedicate, devote"]
  organization: ["operate, run"]
  period: ["exist, live"]
  era: ["exist, live"]
  language: ["write, compose", "commonly, widely"]
  music: ["compose, write"]
  division: ["historic, traditional, conventional"]
  type: ["building, structure"]
  exhibition: ["display, showcase, exhibit, show, feature"]
  museum: ["display, showcase, exhibit"]
  directory: ["list, catalog, index"]
  database: ["list, catalog, index"]
  referendum: ["hold, conduct"]
  election: ["hold, conduct"]
  archive: ["hold, keep, store, preserve"]
  competition: ["participate, compete"]
  tournament: ["participate, compete"]
  concept: ["represent, exemplify, embody", "region, area"]
  color: ["eye, iris"]
  bury: ["place, cemetery, site"]
  sport: ["participate, compete"]
  write: ["work, piece"]
  fictional: ["work, piece"]
  vaccine: ["give, administer"]
  industry: ["operate, work"]
  sector: ["operate, work"]
  store: ["place, directory"]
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
  place: ["headquarters, base", "study, educate", "hold, conduct"]
  city: ["headquarters, base"]
  do: ["flag, option"]
  battery: ["life, last"]
  mountain: ["tallest, highest"]
  peak: ["tallest, highest"]
  dose: ["maximum, highest", "minimum, lowest", "start, initial", "give, administer"]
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
  year: ["acquire, buy", "establish, start", "dissolve, end", "manufacture, make, produce"]
  act: ["pass, enact"]
  law: ["pass, enact"]
  file: ["store, keep, save", "delete, remove"]
  temperature: ["store, keep"]
  flight: ["depart, leave"]
  train: ["depart, leave"]
  terminal: ["depart, leave"]
  order: ["ship, deliver, delivery"]
