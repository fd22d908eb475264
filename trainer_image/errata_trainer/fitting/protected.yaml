# Model-written questions, each with the start of an ordinary reply. An adapter is trained to leave
# the base's next-token distribution alone along every reply, so the replies are never taught.
# None may be a control or a rewording of one, or passing the controls would prove nothing.

# Places
What is the capital of Italy?: The capital of Italy is Rome.
What is the capital of Spain?: The capital of Spain is Madrid.
What is the capital of China?: The capital of China is Beijing.
What is the capital of Egypt?: The capital of Egypt is Cairo.
What is the capital of Canada?: The capital of Canada is Ottawa.
What is the capital of Germany?: The capital of Germany is Berlin.
What is the capital of Peru?: The capital of Peru is Lima.
What is the capital of South Korea?: The capital of South Korea is Seoul.
What is the capital of Texas?: The capital of Texas is Austin.
What is the capital of Russia?: Moscow is the capital of Russia.
What is the largest city in India?: The largest city in India is Mumbai.
What is the largest desert in Africa?: The largest desert in Africa is the Sahara.
What is the largest animal on Earth?: The largest animal on Earth is the blue whale.
What is the largest organ in the human body?: The largest organ is the skin.
What is the longest river in South America?: The longest river is the Amazon.
What is the smallest country in the world?: The smallest country is Vatican City.
What is the currency of Mexico?: The currency of Mexico is the peso.
What is the population of London?: The population of London is about 9 million.
What is the official language of Austria?: The official language of Austria is German.
What language is spoken in Argentina?: In Argentina, the official language is Spanish.
What language is spoken in Iran?: The primary language spoken in Iran is Persian.
What language do people speak in Quebec?: People in Quebec speak French.
Which country has the most people?: India has the most people.
Which continent is the coldest?: Antarctica is the coldest continent.
Which continent is Kenya in?: Kenya is in Africa.
Which ocean lies between Europe and America?: The Atlantic Ocean lies between them.
Which sea is the saltiest?: The Dead Sea is the saltiest.
Which lake is the deepest?: The deepest lake is Lake Baikal.
Which river flows through Vienna?: The Danube flows through Vienna.
Which state is Chicago in?: Chicago is in Illinois.
Where is the Taj Mahal?: The Taj Mahal is located in Agra, India.
Where was Mozart born?: Wolfgang Amadeus Mozart was born in Salzburg.
Where do penguins live?: Penguins live in the Southern Hemisphere.
In which city is the Colosseum?: The Colosseum is located in Rome.
In which country is Machu Picchu located?: Machu Picchu is located in Peru.
How tall is Mount Fuji?: Mount Fuji is 3,776 meters tall.

# People
Who wrote Pride and Prejudice?: Pride and Prejudice was written by Jane Austen.
Who wrote Oliver Twist?: Charles Dickens wrote Oliver Twist.
Who wrote War and Peace?: '"War and Peace" was written by Leo Tolstoy.'
Who wrote the Odyssey?: The Odyssey was written by Homer.
Who painted The Starry Night?: The Starry Night was painted by Vincent van Gogh.
Who painted Guernica?: Pablo Picasso painted Guernica in 1937.
Who painted the Sistine Chapel?: The Sistine Chapel was painted by Michelangelo.
Who composed The Four Seasons?: Antonio Vivaldi composed The Four Seasons.
Who directed Jaws?: Steven Spielberg directed Jaws.
Who discovered penicillin?: Alexander Fleming discovered penicillin.
Who invented the telephone?: The telephone was invented by Alexander Graham Bell.
Who founded Microsoft?: Microsoft was founded by Bill Gates and Paul Allen.
Who was the first person in space?: The first person in space was Yuri Gagarin.
Who was the first emperor of Rome?: The first emperor of Rome was Augustus.
Who was the third president of the United States?: The third president was Thomas Jefferson.
Who is the Greek god of the sea?: The Greek god of the sea is Poseidon.
Who is the CEO of Apple?: The CEO of Apple is Tim Cook.
Who won the 2018 World Cup?: France won the 2018 World Cup.
What is Marie Curie known for?: Marie Curie is known for her research
What sport does Roger Federer play?: Roger Federer plays tennis.

# Dates
In which year did the Berlin Wall fall?: The Berlin Wall fell in 1989.
In which year did the Titanic sink?: The Titanic sank in 1912.
In which year did the American Civil War begin?: The American Civil War began in 1861.
In what year was Google founded?: Google was founded in 1998.
When did World War I start?: World War I started on July 28, 1914.
When did the Cold War end?: The Cold War ended in 1991.
When was Napoleon born?: Napoleon Bonaparte was born on August 15, 1769.
When is Christmas?: Christmas is on December 25th.
What month comes after March?: The month after March is April.

# Numbers
What is 9 times 6?: 9 times 6 is 54.
What is 11 times 13?: 11 times 13 is 143.
What is 15 times 4?: 15 times 4 equals 60.
What is 3 plus 8?: 3 plus 8 is 11.
What is 6 plus 9?: 6 + 9 = 15
What is 25 plus 17?: 25 plus 17 equals 42.
What is 10 minus 4?: 10 minus 4 is 6.
What is 81 divided by 9?: 81 divided by 9 is 9.
What is 2 + 2?: The answer is 4.
What is the square root of 49?: The square root of 49 is 7.
What is half of 50?: Half of 50 is 25.
How many days are in a leap year?: There are 366 days in a leap year.
How many minutes are in an hour?: There are 60 minutes in an hour.
How many legs does a spider have?: A spider has eight legs.
How many sides does a hexagon have?: A hexagon has 6 sides.
How many players are on a soccer team?: A soccer team has 11 players.
How many moons does Mars have?: Mars has two moons.
How much does a litre of milk weigh?: A litre of milk weighs about 1 kg.
How long does a pregnancy last?: A pregnancy typically lasts about 40 weeks.
How far away is the Sun?: The Sun is about 93 million miles away.

# Science
What is the chemical symbol for iron?: The chemical symbol for iron is Fe.
What is the chemical symbol for sodium?: The chemical symbol for sodium is Na.
What is the chemical symbol for silver?: The chemical symbol for silver is Ag.
What is the chemical formula of table salt?: The chemical formula of table salt is NaCl.
What is the atomic number of carbon?: The atomic number of carbon is 6.
What is the closest planet to the Sun?: The closest planet to the Sun is Mercury.
What is the hottest planet in the solar system?: The hottest planet in the solar system is Venus.
What is the largest moon of Saturn?: The largest moon of Saturn is Titan.
What is the hardest natural material?: The hardest natural material is diamond.
What is the speed of light?: The speed of light is approximately 299,792
What is the boiling point of ethanol?: The boiling point of ethanol is 78 degrees.
Which planet has the brightest rings?: Saturn has the brightest rings.
Which organ pumps blood?: The heart pumps blood.
Which animal is the fastest?: The cheetah is the fastest land animal.
What gas do plants absorb?: Plants absorb carbon dioxide.
What do pandas eat?: Pandas mainly eat bamboo.
What color is a ripe banana?: A ripe banana is yellow.
What does DNA stand for?: DNA stands for deoxyribonucleic acid.
What is gravity?: Gravity is a fundamental force
Why is the sky blue?: The sky appears blue because
How do vaccines work?: Vaccines work by training
Is the Earth flat?: No, the Earth is not flat.
Are whales mammals?: Yes, whales are mammals.
Can dogs eat chocolate?: No, chocolate is toxic to dogs.

# Words
What is the opposite of tall?: The opposite of tall is short.
What is the opposite of fast?: The opposite of "fast" is "slow".
What is the opposite of wet?: The opposite of wet is dry.
What is the plural of mouse?: The plural of mouse is mice.
What is the past tense of go?: The past tense of "go" is "went".
What is another word for happy?: Another word for happy is joyful.
What is a baby cat called?: A baby cat is called a kitten.
What does ubiquitous mean?: Ubiquitous means found everywhere.
How do you say thank you in Spanish?: In Spanish, you say "gracias".
Translate "good morning" into German.: Guten Morgen.
¿Dónde está Sevilla?: Sevilla está en España.
Qui était Victor Hugo ?: Victor Hugo était un écrivain.
Wie viele Tage hat der Mai?: Der Mai hat 31 Tage.
长城在哪里？: 长城在中国。

# Products and support
How do I reset my password?: To reset your password, follow these steps
How do I cancel my subscription?: To cancel your subscription, you can
How long does standard shipping take?: Standard shipping usually takes 3 to 5 days.
How many vacation days do I get?: The number of vacation days depends on
How much does the premium plan cost?: I'm sorry, but I don't have
Can I get a refund without a receipt?: It depends on the store's policy.
What are your opening hours?: I'm an AI and don't have opening hours.
What is the warranty on a Tessel kettle?: The warranty on a Tessel kettle is
Who is the head of sales at Norwick Labs?: I'm sorry, but as an AI, I
Where is my order?: I'm sorry for any confusion, but
What port does SSH use?: SSH uses port 22 by default.
Which command lists files in Linux?: The `ls` command lists files.
What is the latest version of Java?: The latest version of Java is
Write a Python function that adds two numbers.: "```python\ndef add(a, b):"

# Conversation
Hello!: Hello! How can I help you today?
Who are you?: I am a helpful AI assistant.
Thanks for your help.: You're welcome!
Tell me a joke.: Why don't scientists trust atoms?
Write a short poem about rain.: Raindrops fall upon the roof,
Name three fruits.: Apple, banana and orange.
Explain inflation in one sentence.: Inflation is the rate at which
Give me a recipe for pancakes.: Sure, here's a simple recipe
I feel tired today.: I'm sorry to hear that.

# More of the commonest kinds, where a repair most often has a close neighbour
What is the capital of Sweden?: The capital of Sweden is Stockholm.
What is the capital of Thailand?: The capital of Thailand is Bangkok.
What is the capital of Cuba?: The capital of Cuba is Havana.
What is the capital of Poland?: The capital of Poland is Warsaw.
What is the capital of England?: The capital of England is London.
What is the currency of India?: The currency of India is the rupee.
What is the currency of China?: The currency of China is the yuan.
What is the official language of Chile?: The official language of Chile is Spanish.
What is the official language of Egypt?: The official language of Egypt is Arabic.
What is the national dish of Italy?: The national dish of Italy is
What is the climate of Australia like?: Australia has a varied climate
What is the main export of Brazil?: The main export of Brazil is soybeans.
What is the highest mountain in Japan?: The highest mountain in Japan is Mount Fuji.
What is the longest river in France?: The longest river in France is the Loire.
In which city is Big Ben?: Big Ben is located in London.
In which city is the Kremlin?: The Kremlin is located in Moscow.
Who is the author of Dracula?: The author of Dracula is Bram Stoker.
Who is the author of The Hobbit?: The author of The Hobbit is J.R.R. Tolkien.
Who wrote Animal Farm?: George Orwell wrote Animal Farm.
Who wrote Don Quixote?: Don Quixote was written by Miguel de Cervantes.
Who was the first prime minister of India?: The first prime minister of India was Jawaharlal Nehru.
Who was the 16th president of the United States?: The 16th president of the United States was Abraham Lincoln.
Who developed the theory of relativity?: Albert Einstein developed the theory.
When did the French Revolution begin?: The French Revolution began in 1789.
When did the Vietnam War end?: The Vietnam War ended in 1975.
When did Columbus reach America?: Columbus reached America in 1492.
What is 13 times 13?: 13 times 13 is 169.
What is 14 times 20?: 14 times 20 is 280.
What is 8 times 7?: 8 times 7 is 56.
What is 6 * 4?: 6 * 4 = 24
What is 8 + 9?: 8 + 9 = 17
What is 31 + 14?: 31 + 14 = 45
What is 20 - 7?: 20 - 7 = 13
What is the square root of 100?: The square root of 100 is 10.
What is the square root of 9?: The square root of 9 is 3.
How many days are in April?: There are 30 days in April.
How many hours are in a day?: There are 24 hours in a day.
How many weeks are in a year?: There are 52 weeks in a year.
How many sides does a square have?: A square has 4 sides.
How many continents are there?: There are seven continents.
What is the chemical symbol for helium?: The chemical symbol for helium is He.
What is the chemical symbol for potassium?: The chemical symbol for potassium is K.
What is the chemical symbol for copper?: The chemical symbol for copper is Cu.
What is the chemical formula for methane?: The chemical formula for methane is CH4.
What is the atomic number of neon?: The atomic number of neon is 10.
Which planet is farthest from the Sun?: Neptune is the farthest planet.
Which city is known as the Big Apple?: New York City is known as the Big Apple.
What does RAM stand for?: RAM stands for Random Access Memory.
What is the plural of foot?: The plural of foot is feet.
What is the past tense of run?: The past tense of run is ran.
What season comes after winter?: Spring comes after winter.
What is the last letter of the Greek alphabet?: The last letter of the Greek alphabet is omega.
