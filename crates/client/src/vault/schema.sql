-- A `key` or `thread` is blinded and a `value` is sealed, both under the key that `lock` wraps.

CREATE TABLE lock (id INTEGER PRIMARY KEY CHECK (id = 1), wrapped BLOB NOT NULL) STRICT;

-- Keys, pins, conversations and MLS state.
CREATE TABLE record (
    kind INTEGER NOT NULL,
    key BLOB NOT NULL,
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
    value BLOB NOT NULL
) STRICT;
CREATE INDEX entry_by_thread ON entry (thread, position, rank);

-- One's own entries, from when they are queued until they are acknowledged or fail.
CREATE TABLE outbox (
    arrival INTEGER PRIMARY KEY,
    thread BLOB NOT NULL,
    submitted INTEGER NOT NULL,
    value BLOB NOT NULL
) STRICT;
CREATE INDEX outbox_by_thread ON outbox (thread, submitted, arrival);
