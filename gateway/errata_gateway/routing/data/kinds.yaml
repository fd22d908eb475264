# A question may name the kind of its answer more narrowly than the repair's wording does, if the
# repair's answer is plainly of that kind.

# An answer headed by a word on the right is what the terms on the left say.
shown:
  university, educational, institution: university
  college, educational, institution: college
  school, educational, institution: school, academy
  institution: institute, faculty, conservatory, seminary, polytechnic
  publication: newspaper, magazine, journal
  museum, institution: museum
  library, institution: library
  hospital, facility: hospital
  observatory, facility, astronomical: observatory
  survey, astronomical: survey
  cemetery: cemetery, graveyard, churchyard
  stadium, venue: stadium
  venue: arena
  database: database
  title, recognition, honor, distinction, designation: >-
    fellow, fellowship, laureate, knight, dame, award, prize, medal
  region, area, geographic, regional, subdivision, division: region, subregion
  county: county
  province: province
  district: district, raion
  island: island
  road, roadway: road, highway, motorway
  street, road, roadway: street, avenue
  river, watercourse, waterway, waterbody: river
  stream, watercourse, waterway, waterbody: creek, brook, burn, stream
  waterway, waterbody: canal, strait
  waterbody: loch, lake, sea, bay, ocean, reservoir

# These head a name from its front: River Tarn.
leading: river, loch, county

# The narrower kind may take the place of these: with a shared verb, and in asking where a thing is.
vague: item, thing, object, obstacle, entity
vaguePlaces: place, area, entity, territory, territorial, statistical, physical, feature

# A place of such a kind, whatever its name, answers "Where is X?" and "In what area is X?".
local: >-
  county, historic, traditional, geographic, region, territory, territorial, statistical, entity,
  district, province, municipality, parish

# "What type of event is the fall of X?" asks no more than its type. "What type of wood" would.
general: >-
  entity, thing, phenomenon, concept, event, work, article, page, structure, building, organization,
  place, area, locality, settlement, geographic

# Less those that are also a well-known city or state, such as Georgia and Luxembourg.
countries: >-
  afghanistan, albania, algeria, andorra, angola, argentina, armenia, australia, austria,
  azerbaijan, bahamas, bahrain, bangladesh, barbados, belarus, belgium, belize, benin, bhutan,
  bolivia, bosnia and herzegovina, botswana, brazil, brunei, bulgaria, burkina faso, burundi,
  cambodia, cameroon, canada, chad, chile, china, people's republic of china, colombia, costa rica,
  croatia, cuba, cyprus, czechia, czech republic, denmark, dominican republic, ecuador, egypt,
  el salvador, england, eritrea, estonia, ethiopia, fiji, finland, france, gabon, gambia, germany,
  ghana, greece, guatemala, guinea, guyana, haiti, honduras, hungary, iceland, india, indonesia,
  iran, iraq, ireland, republic of ireland, israel, italy, ivory coast, jamaica, japan, jordan,
  kazakhstan, kenya, kuwait, kyrgyzstan, laos, latvia, lebanon, lesotho, liberia, libya,
  liechtenstein, lithuania, madagascar, malawi, malaysia, maldives, mali, malta, mauritania,
  mauritius, mexico, moldova, mongolia, montenegro, morocco, mozambique, myanmar, namibia, nepal,
  netherlands, new zealand, nicaragua, niger, nigeria, north korea, north macedonia, norway, oman,
  pakistan, panama, papua new guinea, paraguay, peru, philippines, poland, portugal, qatar, romania,
  russia, rwanda, saudi arabia, scotland, senegal, serbia, sierra leone, slovakia,
  slovenia, somalia, south africa, south korea, south sudan, spain, sri lanka, sudan, suriname,
  sweden, switzerland, syria, tajikistan, tanzania, thailand, togo, tunisia, turkey, turkmenistan,
  uganda, ukraine, united arab emirates, united kingdom, uk, united states,
  united states of america, usa, uruguay, uzbekistan, venezuela, vietnam, wales, yemen, zambia,
  zimbabwe

# Less those that are also a country or a well-known city, such as Washington and Victoria.
states: >-
  alabama, alaska, arizona, arkansas, california, colorado, connecticut, delaware, florida, hawaii,
  idaho, illinois, indiana, iowa, kansas, kentucky, louisiana, maine, maryland, massachusetts,
  michigan, minnesota, mississippi, missouri, montana, nebraska, nevada, new hampshire, new jersey,
  new mexico, north carolina, north dakota, ohio, oklahoma, oregon, pennsylvania, rhode island,
  south carolina, south dakota, tennessee, texas, utah, vermont, virginia, west virginia,
  wisconsin, wyoming, new south wales, queensland, south australia, tasmania, western australia

provinces: >-
  alberta, british columbia, manitoba, new brunswick, newfoundland and labrador, nova scotia,
  ontario, prince edward island, saskatchewan
