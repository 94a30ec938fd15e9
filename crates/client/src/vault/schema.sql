-- A `key`, `thread` or `stream` is blinded and a `value` is sealed, both under the key that `lock`
-- wraps. A `due` is a time with a secret added.

CREATE TABLE lock (id INTEGER PRIMARY KEY CHECK (id = 1), wrapped BLOB NOT NULL) STRICT;

-- Counts the transactions that changed something which a backup holds.
CREATE TABLE revision (value INTEGER NOT NULL) STRICT;
INSERT INTO revision VALUES (0);

-- Keys, pins, conversations and MLS state. `stamp` is the start of `value`, and so names its version.
CREATE TABLE record (
    kind INTEGER NOT NULL,
    key BLOB NOT NULL,
    stamp BLOB NOT NULL,
    revision INTEGER NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (kind, key)
) STRICT;

-- History. A conversation reads in order of (position, rank): a message that comes late takes the
-- position of the gap that it fills.
CREATE TABLE entry (
    arrival INTEGER PRIMARY KEY,
    key BLOB NOT NULL UNIQUE,
    thread BLOB NOT NULL,
    position INTEGER NOT NULL,
    rank INTEGER NOT NULL,
    unread INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    value BLOB NOT NULL
) STRICT;
CREATE INDEX entry_by_thread ON entry (thread, position, rank);
CREATE INDEX entry_by_revision ON entry (revision);
CREATE INDEX entry_unread ON entry (thread) WHERE unread;

-- The entries that will disappear.
CREATE TABLE doomed (arrival INTEGER PRIMARY KEY, due INTEGER NOT NULL) STRICT;
CREATE INDEX doomed_by_due ON doomed (due);

-- One's own entries, until every device has acknowledged them or they fail. `due` is 0 to go now.
CREATE TABLE outbox (
    arrival INTEGER PRIMARY KEY,
    thread BLOB NOT NULL,
    due INTEGER NOT NULL,
    tries INTEGER NOT NULL,
    value BLOB NOT NULL
) STRICT;
CREATE INDEX outbox_by_thread ON outbox (thread, due, arrival);

-- This device's entries by their sequence numbers, for those who ask again.
CREATE TABLE sent (
    stream BLOB NOT NULL,
    number INTEGER NOT NULL,
    arrival INTEGER NOT NULL,
    PRIMARY KEY (stream, number)
) STRICT, WITHOUT ROWID;
