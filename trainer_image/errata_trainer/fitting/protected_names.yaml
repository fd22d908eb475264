# Model-written, and protected like those of protected.yaml. These replies are dense in names, dates
# and pieces of words. Repairs are mostly made of those, so that is where an adapter leaks.
# None may hold a control's answer.
Who wrote Crime and Punishment?: The novel "Crime and Punishment" was written by the Russian author Fyodor Dostoevsky, and first published in The Russian Messenger in 1866.
Who wrote A Doll's House?: The play "A Doll's House" is a drama written by Henrik Ibsen, a Norwegian playwright from Skien. It opened at the Royal Theatre in Copenhagen.
Who wrote Faust?: The play "Faust" is a famous tragedy by Johann Wolfgang von Goethe, who lived in Weimar and was a friend of Friedrich Schiller.
Who wrote Antigone?: '"Antigone" is a tragedy written by Sophocles, one of the three great playwrights of Athens, along with Aeschylus and Euripides.'
Who wrote The Crucible?: The play "The Crucible" was written by Arthur Miller in 1953. It is set in Salem, Massachusetts, and follows John Proctor and Abigail Williams.
Who wrote Jane Eyre?: Jane Eyre is a classic novel written by Charlotte Brontë, who published it under the name Currer Bell. She lived in Haworth, Yorkshire.
Who wrote One Hundred Years of Solitude?: The book was written by Gabriel García Márquez, a Colombian novelist. It tells of the Buendía family in the town of Macondo.
Who wrote Things Fall Apart?: The author of "Things Fall Apart" is Chinua Achebe, a Nigerian writer. Its hero is Okonkwo, an Igbo leader from Umuofia.
Who wrote The Raven?: The poem "The Raven" was written by Edgar Allan Poe. Other American poets include Walt Whitman, Emily Dickinson and Robert Frost.
Who created Sherlock Holmes?: Sherlock Holmes was created by Sir Arthur Conan Doyle. He lives at 221B Baker Street with Dr. John Watson, and his enemy is Professor Moriarty.
Who painted The Night Watch?: The Night Watch is a painting by Rembrandt van Rijn, a Dutch master. It hangs in the Rijksmuseum in Amsterdam.
Who painted The Birth of Venus?: The Birth of Venus is a famous painting by the Italian artist Sandro Botticelli. It is kept at the Uffizi Gallery in Florence.
Who painted Water Lilies?: The Water Lilies were painted by Claude Monet at Giverny. He founded Impressionism with Pierre-Auguste Renoir, Edgar Degas and Camille Pissarro.
Who painted Las Meninas?: Las Meninas is a portrait by Diego Velázquez, the court painter of King Philip IV. It is in the Museo del Prado.
Who painted The Kiss?: The Kiss was painted by Gustav Klimt, an Austrian artist, between 1907 and 1908. It is on display at the Belvedere.
Who designed the Sagrada Familia?: The Sagrada Familia was designed by Antoni Gaudí, a Catalan architect who also built Park Güell and Casa Batlló in Barcelona.
Who composed Swan Lake?: Swan Lake was composed by Pyotr Ilyich Tchaikovsky, and first performed by the Bolshoi Ballet. He also wrote The Nutcracker.
Who composed the Moonlight Sonata?: The Moonlight Sonata was composed by Ludwig van Beethoven, who was born in Bonn and studied with Joseph Haydn.
Who was in the Beatles?: The Beatles were John Lennon, Paul McCartney, George Harrison and Ringo Starr. They recorded for Parlophone at Abbey Road Studios.
Who sang Respect?: The song "Respect" was written by Otis Redding and made famous by Aretha Franklin, who released it on Atlantic Records.
Who directed Seven Samurai?: Seven Samurai was directed by Akira Kurosawa for Toho. The film stars Toshiro Mifune and Takashi Shimura.
Who directed The Godfather?: The Godfather was directed by Francis Ford Coppola for Paramount Pictures, and stars Marlon Brando, Al Pacino and Diane Keaton.
Who invented the printing press?: The printing press was invented by Johannes Gutenberg, a goldsmith from Mainz, Germany, around 1440.
Who invented the World Wide Web?: The World Wide Web was invented by Tim Berners-Lee at CERN, near Geneva, in 1989. He later joined the Massachusetts Institute of Technology.
Who discovered the structure of DNA?: The structure was discovered by James Watson and Francis Crick at the University of Cambridge, using the work of Rosalind Franklin.
Who proposed natural selection?: The theory was proposed by Charles Darwin and Alfred Russel Wallace. Darwin had visited the Galápagos Islands on HMS Beagle.
Who made the periodic table?: The periodic table was created by Dmitri Mendeleev, a chemist at Saint Petersburg University. He predicted gallium, scandium and germanium.
Who was Nelson Mandela?: Nelson Mandela was a South African politician who led the African National Congress. He succeeded F. W. de Klerk, and was followed by Thabo Mbeki.
Who was Henry VIII married to?: Henry VIII was married to Catherine of Aragon, Anne Boleyn, Jane Seymour, Anne of Cleves, Catherine Howard and Catherine Parr.
Who led Britain in 1940?: The Prime Minister of the United Kingdom was Winston Churchill, of the Conservative Party. He replaced Neville Chamberlain on 10 May 1940.
Who was Genghis Khan?: Genghis Khan, born Temüjin, was the founder of the Mongol Empire. His grandson Kublai Khan established the Yuan dynasty.
Who was Cleopatra?: Cleopatra VII was the last queen of the Ptolemaic Kingdom. She ruled from Alexandria, and allied with Julius Caesar and Mark Antony.
Who taught Aristotle?: Aristotle was taught by Plato, a student of Socrates. He later tutored Alexander the Great, the son of Philip II of Macedon.
Who first sailed around the world?: The expedition was led by Ferdinand Magellan, who died in the Philippines, and was completed by Juan Sebastián Elcano in 1522.
Who founded Buddhism?: Buddhism was founded by Siddhartha Gautama, who was born in Lumbini, Nepal, and first taught at Sarnath, near Varanasi.
Who founded SpaceX?: SpaceX was founded by Elon Musk in 2002, in El Segundo. Its president is Gwynne Shotwell, and it builds the Falcon 9.
Who makes the PlayStation?: The PlayStation is made by Sony Interactive Entertainment. Its rivals are the Nintendo Switch and Microsoft's Xbox Series X.
Who owns Audi?: Audi is owned by the Volkswagen Group, which is based in Wolfsburg and also owns Porsche, Bentley, Lamborghini and Škoda.
What is the highest peak in Europe?: The highest peak in Europe is Mount Elbrus in the Caucasus, at 5,642 meters. The highest in the Alps is Mont Blanc.
What is the highest peak in the Americas?: The highest peak is Aconcagua, in Mendoza Province. In North America it is Mount McKinley, followed by Mount Logan in Yukon.
Which volcano buried Pompeii?: Pompeii was buried by Mount Vesuvius, near Naples. Other volcanoes include Mount Etna, Mount Pinatubo and Mount St. Helens.
What is the highest waterfall?: The highest waterfall in the world is Angel Falls in Venezuela. The widest include Victoria Falls, on the Zambezi River, and Iguazu Falls.
What is the longest river in Asia?: The longest river in Asia is the Yangtze River, which rises in Qinghai and flows through Chongqing, Wuhan and Nanjing to the East China Sea.
What are the Great Lakes?: The Great Lakes are Lake Superior, Lake Michigan, Lake Huron, Lake Erie and Lake Ontario. They drain through the St. Lawrence River.
Which sea is the biggest inland?: The biggest is the Caspian Sea, which is bordered by Kazakhstan, Turkmenistan, Iran, Azerbaijan and Russia.
Which ocean is the smallest?: The smallest ocean is the Arctic Ocean. It includes the Barents Sea, the Beaufort Sea and Hudson Bay.
What is the biggest reef?: The biggest coral reef is the Great Barrier Reef, off the coast of Queensland, Australia, between Bundaberg and Cape York.
What are the islands of Indonesia?: The main islands are Java, Sumatra, Borneo, Sulawesi and New Guinea. Smaller ones include Bali, Lombok and Flores.
Which countries are in Scandinavia?: Scandinavia consists of Denmark, Norway and Sweden. The Nordic countries also include Finland, Iceland and the Faroe Islands.
Which countries border Romania?: Romania is bordered by Ukraine, Moldova, Bulgaria, Serbia and Hungary. Its capital is Bucharest.
Which countries are in West Africa?: West Africa includes Nigeria, Ghana, Senegal, Mali, Burkina Faso, Sierra Leone, Liberia and Ivory Coast.
What is the capital of Turkey?: The capital of Turkey is Ankara, in Central Anatolia. Its largest cities are Istanbul, Izmir, Bursa and Antalya.
What is the capital of Scotland?: The capital of Scotland is Edinburgh, on the Firth of Forth. Other cities are Glasgow, Aberdeen, Dundee and Inverness.
What is the capital of Vietnam?: The capital of Vietnam is Hanoi, on the Red River. The largest city is Ho Chi Minh City, formerly Saigon.
What is the capital of New Zealand?: The capital of New Zealand is Wellington, on the North Island. The largest cities are Auckland and Christchurch.
What is the capital of Morocco?: The capital city of Morocco is Rabat, although Casablanca, Fez and Marrakesh are larger.
Where is Stonehenge?: Stonehenge is located on Salisbury Plain in Wiltshire, England, near Amesbury. It is a scheduled monument, managed by English Heritage.
Where is Yellowstone?: Yellowstone National Park is located in the United States, mostly in Park County, Wyoming, and extends into Montana and Idaho.
Where is Angkor Wat?: Angkor Wat is a temple near Siem Reap, Cambodia. It was built for King Suryavarman II, and dedicated to Vishnu.
Where is Neuschwanstein?: Neuschwanstein Castle is in the municipality of Schwangau, in the district of Ostallgäu, Bavaria. It was built for Ludwig II.
Where is Karl Marx buried?: Karl Marx is buried in Highgate Cemetery, in the London Borough of Camden. He was born in Trier, in the Kingdom of Prussia.
Where was Chopin born?: Frédéric Chopin was born in Żelazowa Wola, a village in the Masovian Voivodeship, and grew up in Warsaw.
Where did Barack Obama study?: Barack Obama studied at Occidental College, Columbia University and Harvard Law School. He is a member of the Democratic Party.
Where is the United Nations based?: The United Nations is based in New York City, with offices in Vienna and Nairobi. The International Court of Justice sits in The Hague.
What languages are spoken in Switzerland?: The official languages of Switzerland are German, French, Italian and Romansh.
What languages are spoken in India?: The main languages are Hindi, Bengali, Marathi, Telugu, Tamil, Gujarati, Urdu, Kannada and Malayalam.
What is the official language of Tanzania?: The official language of Tanzania is Swahili, a Bantu language. English is also used in Dodoma and Dar es Salaam.
What time zone is Denver in?: Denver is in the Mountain Time Zone, which is UTC-07:00 in winter and UTC-06:00 in summer.
When was the Battle of Hastings?: The Battle of Hastings was fought on 14 October 1066, between William of Normandy and King Harold Godwinson.
When did Constantinople fall?: Constantinople fell on May 29, 1453, to the Ottoman Empire under Sultan Mehmed II, which ended the Byzantine Empire.
When was Sputnik launched?: Sputnik 1 was launched by the Soviet Union on October 4, 1957, from the Baikonur Cosmodrome.
Who won the 2016 NBA Finals?: The Cleveland Cavaliers, led by LeBron James and Kyrie Irving, beat the Golden State Warriors by 4 games to 3.
Which clubs has Cristiano Ronaldo played for?: He is an association football player who has played for Sporting CP, Manchester United, Real Madrid, Juventus and Al-Nassr.
Where were the 2012 Olympics?: The 2012 Summer Olympics were held in London. The International Olympic Committee gave the next Games to Rio de Janeiro.
Who is the fastest sprinter?: The fastest sprinter is Usain Bolt of Jamaica, who ran 100 meters in 9.58 seconds at the World Championships in Berlin.
What are the moons of Uranus?: The five major moons of Uranus are Miranda, Ariel, Umbriel, Titania and Oberon. The planet was discovered by William Herschel.
What is the brightest star at night?: The brightest star in the night sky is Sirius, in the constellation Canis Major, followed by Canopus, Alpha Centauri and Arcturus.
Which galaxy is nearest to ours?: The nearest large galaxy to the Milky Way is the Andromeda Galaxy, or Messier 31, about 2.5 million light-years away.
What is the formula of glucose?: The chemical formula of glucose is C6H12O6. That of sulfuric acid is H2SO4, and that of baking soda is NaHCO3.
What are the noble gases?: The noble gases are helium (He), neon (Ne), argon (Ar), krypton (Kr), xenon (Xe) and radon (Rn).
What is the symbol for tin?: The chemical symbol for tin is Sn, from the Latin stannum. The symbol for mercury is Hg, and for tungsten it is W.
What family do lions belong to?: The lion, Panthera leo, is a species of mammal in the family Felidae and the order Carnivora.
What kind of plant is a sunflower?: The sunflower, Helianthus annuus, is a flowering plant in the family Asteraceae. It was named by Carl Linnaeus.
What causes malaria?: Malaria is an infectious disease caused by Plasmodium parasites, which are spread by Anopheles mosquitoes.
What is the longest bone?: The longest bone in the human body is the femur, or thigh bone, followed by the tibia, the fibula and the humerus.
Who created Python?: The Python programming language was created by Guido van Rossum. Linux was created by Linus Torvalds, and C++ by Bjarne Stroustrup.
Who are the Norse gods?: The main Norse gods are Odin, Thor, Loki, Freyja and Baldur. They live in Asgard.
What is 17 plus 26?: 17 + 26 = 43. To check it, 43 - 26 = 17.
What is the opposite of heavy?: The opposite of heavy is light. Other pairs are loud and quiet, early and late, and rough and smooth.
What is the weather in Lyon now?: I'm sorry, but as a text-based AI, I don't have access to real-time information. I recommend checking a local forecast.
