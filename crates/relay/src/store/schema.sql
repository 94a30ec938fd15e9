-- A `key` is blinded and a `value` is sealed, both under storage.key. Times are in milliseconds.

CREATE TABLE settings (id INTEGER PRIMARY KEY CHECK (id = 1), value BLOB NOT NULL) STRICT;

CREATE TABLE account (key BLOB PRIMARY KEY, value BLOB NOT NULL) STRICT;

-- When each account's listing last changed. No two times are equal, so a time is a place to go on from.
CREATE TABLE change (key BLOB PRIMARY KEY, at INTEGER NOT NULL UNIQUE) STRICT;

CREATE TABLE backup (key BLOB PRIMARY KEY, value BLOB NOT NULL) STRICT;

CREATE TABLE invitation (key BLOB PRIMARY KEY, value BLOB NOT NULL) STRICT;

-- One for each device, until it is revoked. The totals are kept by the triggers below.
CREATE TABLE mailbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key BLOB NOT NULL UNIQUE,
    counter INTEGER NOT NULL DEFAULT 0,
    envelopes INTEGER NOT NULL DEFAULT 0,
    bytes INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE key_package (
    id INTEGER PRIMARY KEY,
    mailbox INTEGER NOT NULL,
    last_resort INTEGER NOT NULL,
    value BLOB NOT NULL
) STRICT;
CREATE INDEX key_package_by_mailbox ON key_package (mailbox, last_resort, id);

-- SC1, stored once however many devices receive it.
CREATE TABLE body (id INTEGER PRIMARY KEY, sc1 BLOB NOT NULL) STRICT;

-- `part` is SC2 || SC3 or, with no body, the name of a slot that was written.
CREATE TABLE mail (
    arrival INTEGER PRIMARY KEY,
    mailbox INTEGER NOT NULL,
    id BLOB NOT NULL,
    body INTEGER,
    bytes INTEGER NOT NULL,
    part BLOB NOT NULL,
    expires_at INTEGER NOT NULL,
    UNIQUE (mailbox, id)
) STRICT;
CREATE INDEX mail_by_mailbox ON mail (mailbox, arrival);
CREATE INDEX mail_by_body ON mail (body);
CREATE INDEX mail_by_expiry ON mail (expires_at);

CREATE TRIGGER mail_added AFTER INSERT ON mail BEGIN
    UPDATE mailbox SET envelopes = envelopes + 1, bytes = bytes + NEW.bytes WHERE id = NEW.mailbox;
END;

CREATE TRIGGER mail_deleted AFTER DELETE ON mail BEGIN
    UPDATE mailbox SET envelopes = envelopes - 1, bytes = bytes - OLD.bytes WHERE id = OLD.mailbox;
    DELETE FROM body WHERE id = OLD.body AND NOT EXISTS (SELECT 1 FROM mail WHERE body = OLD.body);
END;

-- An expired slot loses its value and keeps its name, so that it is never written again.
CREATE TABLE slot (key BLOB PRIMARY KEY, value BLOB, expires_at INTEGER NOT NULL) STRICT;
CREATE INDEX slot_by_expiry ON slot (expires_at) WHERE value IS NOT NULL;

-- The content is in the file blobs/KEY, of which `stored` bytes are known to be on disk.
CREATE TABLE blob (
    key BLOB PRIMARY KEY,
    owner BLOB NOT NULL,
    length INTEGER NOT NULL,
    stored INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
CREATE INDEX blob_by_owner ON blob (owner, length);
CREATE INDEX blob_by_expiry ON blob (expires_at);
