# On the left, the terms that a phrase on the right is read as, wherever it stands. A synonym that
# holds only for some topics belongs in topics.yaml. Capitals mark an abbreviation that is no name.

was: served as, functioned as, held the position of, held the role of, held the post of
is: >-
  serves as, functions as, holds the position of, holds the role of, holds the post of
can: could, may, allowed to, permitted to, able to, is it possible to, is it okay to, is it ok to
must: have to, need to, required to, obliged to
should: ought to, supposed to
to: into, onto, in order to
specific: particular
famous: renowned, well known
identical to: the same as
possible: potential
supervise: oversee
advisor: adviser
accord to: in accordance with
cross: traverse
indicate: denote
conflict: armed conflict, military conflict
railway: railroad
subclass: subcategory, subtype
university or college: college or university
executive authority: executive power
over: above
under: below, beneath
on: upon
versus: vs
before: prior to
near: close to, in close proximity to, in proximity to
adjacent to: next to
about: regarding, concerning
maximum: max, upper limit, at most
minimum: min, lower limit, at least
default: by default
daily: per day, each day, every day
weekly: per week, each week, every week
monthly: per month, each month, every month
yearly: per year, each year, every year, annual, annually, per annum
hourly: per hour, each hour, every hour
main: mainly, primary, primarily, principal, chiefly, predominant, predominantly
original: originally
usually: usual, typical, typically, normally
last: final
latest: newest, most recent
largest: biggest
larger: bigger
faster: quicker
fastest: quickest
cheapest: least expensive
historic: >-
  historical, historically, historically significant, with historical significance,
  with a historical significance, of historical significance
geographic: geographical, geographically
astronomical: astronomically
fictional: fictitious, fiction
approximately: roughly
mandatory: compulsory, obligatory
free: free of charge
nearest: closest
furthest: farthest
richest: wealthiest
prohibit: forbid, banned
statistical: statistically
physical: physically
religion: religious affiliation, religious faith

type: kind of, sort of, category, classification, classified, classified as, categorization, categorized, categorized as, categorised, class of, type of class, type or class
example: example and member, example or member, instance and member, instance or member, instance of
place: location
length: duration
country: nation, sovereign state
territory: administrative territorial entity, administrative entity, administrative division, administrative region, administrative unit, administrative territory, administrative area, administrative district, administrative jurisdiction, administrative subdivision
waterbody: body of water, water body
constituency: electoral district, electoral constituency
company: corporation, firm
organization: organisation
film: movie, motion picture
television: TV
ship: vessel
ethnic group: ethnicity, ethnic background
military: armed forces
student: pupil
parliament: parliamentary body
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
neighborhood: neighbourhood
theater: theatre
artist: artiste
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
child: kid, offspring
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
price monthly: cost a month
price yearly: cost a year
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
record label: music label, record company

father: dad, male parent
mother: mom, mum, female parent
spouse: married to
nationality: citizenship, a citizen, its citizen, country of citizenship
position: job title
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
origin: stem from, originate, come from, originate from, hail from, originally from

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
get: receive, obtain, attain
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
tasked for: in charge of, tasked with
credit for: credited with
eat: feed on
contact: get in touch with
participate: take part
broadcast: aired
material: made of, made from, made out of
