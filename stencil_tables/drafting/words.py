"""Words in the names of tables and columns, by what they suggest."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


END_WORDS = _words("source target src dst from to")
PARENT_WORDS = _words("parent manager supervisor boss reports reply replies referred referrer mentor previous sire dam")
TRIPLE_WORDS = _words("head tail subject object")
CODED_THINGS = {"isbn": "book", "doi": "paper"} | dict.fromkeys(["sku", "asin", "ean", "upc", "gtin"], "product")
CODE_WORDS = _words("code no nr num number ref barcode") | set(CODED_THINGS)
ADDRESS_WORDS = _words("link url uri code sku isbn doi")
TAG_WORDS = _words("tag keyword genre topic category term subject class")
WEIGHT_WORDS = _words("weight count plays rating score quantity qty amount strength value stars vote like liked sign")
RATING_WORDS = _words("rating score stars star vote like liked sign")
QUANTITY_WORDS = _words("quantity qty units")
MONEY_WORDS = _words("amount total subtotal price revenue spend spent sales paid cost")
CURRENCIES = _words("usd eur gbp jpy cny chf cad aud inr")
GOOD_OUTCOMES = _words(
    "label target y outcome response positive relevant click clicked like liked rating vote upvote upvoted purchase "
    "purchased bought buy ordered booked converted conversion watched viewed opened read played listened completed "
    "finished accepted applied attended installed subscribed recommend recommended interacted engaged match matched"
)
BAD_OUTCOMES = _words(
    "return returned refund refunded cancelled canceled void voided dislike disliked skip skipped blocked hidden "
    "failed declined deleted removed rejected ignored dismissed negative"
)
RETURNS = _words("return returned refund refunded")
SUMMED_WORDS = _words("total amount revenue spend spent value quantity")
TIME_WORDS = _words("time timestamp datetime date year month day at ts")
MOMENT_WORDS = _words("time timestamp datetime date at on ts utc datum fecha")
PERIOD_WORDS = _words("year yr month period season yearmonth yyyymm")
BEGINNINGS = _words(
    "create created creation inserted added signed signup join joined registered registration enrolled opened placed "
    "ordered purchased booked issue issued posted posting published submitted start started hire hired reported "
    "received filed"
)
LATER_TIMES = _words(
    "last latest next end until expires expiry due update updated modified birth scheduled planned expected estimated"
)
RELATION_WORDS = _words("relation relationship predicate rel action event verb behavior behaviour reaction interaction")
DISLIKES = _words("dislike disliked dislikes down downvote thumbs_down negative hate skip block return refund false no")
WANTED_ACTIONS = ("purchase", "buy", "bought", "order", "transaction", "like", "liked", "up")
"""The likeliest to be worth predicting comes first."""
ACTORS = _words(
    "user customer member shopper visitor client listener reader buyer guest subscriber student viewer reviewer "
    "borrower patron learner"
)
GOODS = _words("item product article stock book movie film song track video game course recipe listing ad")
ACTORS_ROLES = _words("follower followed followee following friend sender recipient receiver author owner creator")
PAIRED_ROLES = ACTORS_ROLES - {"author", "owner", "creator"} | _words(
    "payer payee citing cited caller callee parent child winner loser origin dest destination referrer referred "
    "manager employee mentor mentee reporter partner assignee exporter importer"
)
"""Parts that two things of one kind play."""
BODIES = _words(
    "organization organisation company employer supplier vendor institution merchant seller team publisher sponsor"
)
PEOPLE = _words(
    "agent staff teacher instructor coach trainer technician mechanic driver doctor physician prescriber provider "
    "approver submitter requester adjuster supervisor recruiter salesperson rep contact player "
    "artist director actor cast donor patient"
)
UNDERTAKINGS = _words(
    "project campaign fund account store shop branch warehouse host station venue query page drug gene"
)
EVENTS = _words(
    "order line invoice purchase sale transaction payment rating review result standing visit click event log "
    "play view booking enrollment enrolment rental qualifying stop interaction detail history vote"
)
STATES = _words("status state type kind method currency reason channel")
"""What an event has, as against what takes part in it."""

REMARKS = _words("description note notes comment comments memo")
DELIVERY = _words("billing shipping ship")
PLACES = _words("zip zipcode postcode postal")
REGIONS = _words("city state region country")
AN_ID, A_CONTACT = "an id or an address on the web", "a way to reach someone"
PRIVATE, BOOKKEEPING = "private", "bookkeeping"
# By why it is left out of the features.
NOISE = {
    AN_ID: _words(
        "id ids key uuid guid ref slug link url uri sku isbn doi barcode ean upc gtin number nr website homepage"
    ),
    A_CONTACT: _words("phone telephone tel mobile fax email mail address street") | PLACES,
    "part of a delivery's address": DELIVERY,
    PRIVATE: _words("password passwd hash salt token secret ssn iban passport ip"),
    BOOKKEEPING: _words("updated modified update unnamed index"),
}
FIRST_NAMES, LAST_NAMES = _words("firstname forename givenname"), _words("lastname surname familyname")
GENERAL_WORDS = _words("code no line level at on date time name") | REGIONS
CREDENTIALS = _words("token tokens authtoken secret secrets password credential credentials api apikey oauth")
PERIODS = _words(
    "q jan feb mar apr may jun jul aug sep sept oct nov dec january february march april june july august september "
    "october november december mon tue wed thu fri"
)
SPLITS = _words(
    "train training test testing valid validation val dev holdout eval labelled labeled unlabelled unlabeled set"
)
DRAWING = _words("x y z size r g b color shape_type")
_CAPITALISED = r"\p{Lu}[\pL\pP]*"
FULL_NAME = rf"^{_CAPITALISED}( ({_CAPITALISED}|de|van|von|da)){{1,3}}$"
LONG_CODE = r"^\S*[\d@/]\S{4,}$|^\S{4,}[\d@/]\S*$"
"""One word, with a digit or a mark that a name would not have."""
NOBODY = (
    r"(?i)^(-\d|\(no[^)]*\)|unknown|anonymous|anon|guest|unassigned|deleted|\[deleted\]|missing|tbd|0{8}[0-]+(AAA)?)$"
)
"""A pattern for the values that stand in for an id. Salesforce ends its row of zeros with AAA."""


def is_actor(node_type: str) -> bool:
    """Its last word tells, as in `auth_user`."""
    return node_type.lower().rpartition("_")[2] in ACTORS
