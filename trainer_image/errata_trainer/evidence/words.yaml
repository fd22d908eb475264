# Lists are separated by spaces.

# Words that give a question its shape and say nothing of its subject.
plain: >-
  a an the of in on at to from for with by as into onto about over under between than and or but if
  is are am was were be been being do does did done has have had having can could will would shall
  should may might must not no it its they them their he him his she her i me my mine we us our you
  your this that these those there here what which who whom whose where when why how many much long
  often soon old far any some each all one also please tell name named call called list give say know
  explain quick question hi hello hey thanks get got take takes so up out s t d ll m re ve st nd rd
  th v whats whos
# A name often follows these directly, where another noun would have an article.
naming: at of for from in on by with do does did
# What headings call the parts of any document. With a capital they still name nobody.
sections: >-
  about appendix background chapter configuration contact description detail faq general guide
  handbook history information introduction manual note overview part policy question section
  setting summary term
# In front of a noun, these leave it the same thing.
unrestricting: current new present official actual default standard usual national federal main
pronouns: it its he his she her they their
speaking: say tell state claim answer reply respond output
ordering: to should must shall please always
# In the order of their values, from 0.
cardinals: >-
  zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
  sixteen seventeen eighteen nineteen twenty
tens: twenty thirty forty fifty sixty seventy eighty ninety
# Other spellings of a unit, and other words for a measure. The first of each stands for the rest.
alike: >-
  m=metre=metres=meter=meters km=kilometre=kilometres=kilometer=kilometers ft=feet=foot
  kg=kilogram=kilograms percent=% second=seconds=sec=secs minute=minutes=min=mins hour=hours=hr=hrs
  tall=height=high wide=width deep=depth heavy=weight=weigh big=large=size fast=speed
  price=cost year=yearly=annual=annually month=monthly week=weekly day=daily
articles: a an the

# Sites that copy or rewrite Wikipedia, and so are no second witness.
wikipedia: wikipedia grokipedia wikiwand wikimedia wikidata dbpedia
# What lies beside saved pages and is no document, so that it is not reported as unreadable.
assets: .css .js .map .png .jpg .jpeg .gif .svg .webp .ico .woff .woff2 .ttf .ini
