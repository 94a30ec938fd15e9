-- A `key` is blinded and a `value` is sealed, both under storage.key. Times are in milliseconds.

-- One row: the last number given to a body or a package, and the times of the last change to the
-- directory and to the partners.
CREATE TABLE tally (
    id INTEGER PRIMARY KEY,
    arrival INTEGER NOT NULL,
    changed_at INTEGER NOT NULL,
    partners_at INTEGER NOT NULL
) STRICT;

CREATE TABLE setting (key BLOB PRIMARY KEY, value BLOB NOT NULL) STRICT;

CREATE TABLE partner (key BLOB PRIMARY KEY, value BLOB NOT NULL) STRICT;

CREATE TABLE backup (key BLOB PRIMARY KEY, value BLOB NOT NULL) STRICT;

CREATE TABLE audit (number INTEGER PRIMARY KEY, value BLOB NOT NULL) STRICT;

-- `at` is when the listing last changed, or 0. No two changes have one time, so a time is a place to
-- go on from.
CREATE TABLE account (key BLOB PRIMARY KEY, value BLOB NOT NULL, at INTEGER NOT NULL) STRICT;
CREATE INDEX account_by_change ON account (at);

-- `at` is when it can be forgotten.
CREATE TABLE invitation (key BLOB PRIMARY KEY, value BLOB NOT NULL, at INTEGER NOT NULL) STRICT;
CREATE INDEX invitation_by_expiry ON invitation (at);

-- One for each device, and one that queues the mail for each partner. `id` is blinded.
CREATE TABLE mailbox (
    id INTEGER PRIMARY KEY,
    state INTEGER NOT NULL,
    counter INTEGER NOT NULL,
    envelopes INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    one_use_packages INTEGER NOT NULL,
    has_last_resort INTEGER NOT NULL
) STRICT;

CREATE TABLE key_package (
    mailbox INTEGER NOT NULL,
    arrival INTEGER NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (mailbox, arrival)
) STRICT;

-- SC1, or the name of a slot that was written, stored once however many mailboxes hold it.
CREATE TABLE body (
    arrival INTEGER PRIMARY KEY,
    key BLOB NOT NULL UNIQUE,
    readers INTEGER NOT NULL,
    stored_at INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    content BLOB NOT NULL
) STRICT;

-- `part` is SC2 || SC3 or, in a partner's queue, its devices' parts, sealed.
CREATE TABLE mail (
    mailbox INTEGER NOT NULL,
    arrival INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    part BLOB NOT NULL,
    PRIMARY KEY (mailbox, arrival)
) STRICT, WITHOUT ROWID;

-- An expired slot is emptied, with `at` 0, and keeps its name, so that it is never written again.
CREATE TABLE slot (key BLOB PRIMARY KEY, value BLOB NOT NULL, at INTEGER NOT NULL) STRICT;
CREATE INDEX slot_by_expiry ON slot (at) WHERE at > 0;

-- `stored` bytes of the content are known to be on disk. It is -1 once the blob is being deleted.
CREATE TABLE blob (
    key BLOB PRIMARY KEY,
    owner BLOB NOT NULL,
    length INTEGER NOT NULL,
    stored INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
CREATE INDEX blob_by_owner ON blob (owner, length);
CREATE INDEX blob_by_expiry ON blob (expires_at);

-- The content of blobs in PostgreSQL. Beside SQLite it is in the files blobs/KEY.
CREATE TABLE piece (
    key BLOB NOT NULL,
    start INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (key, start)
) STRICT;
