/// Every statement. `$1` is always the log's name.
enum SQL {
    /// Makes the transaction's commit synchronous, whatever the server's default, and is false if nothing can make it safe.
    ///
    /// It also bounds any wait for another writer. A client that gives up cannot end its server process, and those would pile up.
    private static let safely = """
        (set_config('synchronous_commit',
            CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true)
         || set_config('client_min_messages', 'warning', true) || set_config('lock_timeout', '400ms', true)
         || current_setting('fsync')) LIKE '%on'
        """

    /// The lock lets several machines start at once. Those that waited for it cannot ask whether the table is there, since the
    /// server would answer from what it knew before. Messages are compressed already.
    static let createTables = """
        DO $$ BEGIN
            PERFORM pg_advisory_xact_lock(hashtext('todolog_messages'));
            CREATE TABLE todolog_messages (log text, sequence bigint, message bytea NOT NULL, PRIMARY KEY (log, sequence));
            ALTER TABLE todolog_messages ALTER message SET STORAGE EXTERNAL;
            CREATE TABLE IF NOT EXISTS todolog_notes (log text, name text, note bytea NOT NULL, PRIMARY KEY (log, name));
            CREATE TABLE IF NOT EXISTS todolog_leases (
                log text, name text, holder text NOT NULL, until timestamptz NOT NULL, PRIMARY KEY (log, name));
        EXCEPTION WHEN duplicate_table THEN NULL;
        END $$
        """

    /// Whether the server syncs, and whether the table is one that a crash empties.
    static let hazards = """
        SELECT current_setting('fsync') = 'off',
            (SELECT relpersistence <> 'p' FROM pg_class WHERE oid = to_regclass('todolog_messages'))
        """

    // MARK: Messages

    static let lastSequence = "SELECT max(sequence), pg_is_in_recovery() FROM todolog_messages WHERE log = $1"

    /// From `$2` on, at most `$3`, and no more once there are 4 MiB. A message's length is known without reading it.
    static let fetch = """
        SELECT sequence, message FROM (
            SELECT sequence, message, sum(length(message)) OVER (ORDER BY sequence) - length(message) AS before FROM (
                SELECT sequence, message FROM todolog_messages WHERE log = $1 AND sequence >= $2 ORDER BY sequence LIMIT $3
            ) AS asked
        ) AS measured WHERE before < 4194304 ORDER BY sequence
        """

    /// Stores `$3` as message `$2`, and sends `$5` on the channel `$4`. It gives a row if it did.
    ///
    /// The key refuses a number that is taken. One that a prune has freed is refused for lack of its predecessor, which is
    /// locked in case that prune is under way.
    static func publish(isFirst: Bool) -> String { isFirst ? publishFirst : publishNext }

    private static let publishFirst = publish(if: "NOT EXISTS (SELECT FROM todolog_messages WHERE log = $1)")
    private static let publishNext = publish(
        if: "EXISTS (SELECT FROM todolog_messages WHERE log = $1 AND sequence = $2 - 1 FOR KEY SHARE)")

    private static func publish(if isNext: String) -> String {
        """
        INSERT INTO todolog_messages SELECT $1, $2, $3 WHERE CASE WHEN \(safely) THEN \(isNext) END
        ON CONFLICT DO NOTHING RETURNING pg_notify($4, $5)
        """
    }

    /// A machine that dies in the middle of a revision must not keep the next place for long.
    static let limitIdleness = "SET LOCAL idle_in_transaction_session_timeout = '10s'"

    /// Removes a thousand of the messages from `$2` and before `$3`. It gives the last of their numbers, or NULL.
    static let removeSome = """
        WITH removed AS (
            DELETE FROM todolog_messages WHERE log = $1 AND sequence >= $2 AND sequence < least($3, 1000 + (
                SELECT min(sequence) FROM todolog_messages WHERE log = $1 AND sequence >= $2))
            RETURNING sequence
        ) SELECT max(sequence) FROM removed
        """

    /// Each further pair of parameters is a number and a message.
    static func replace(count: Int) -> String {
        let pairs = (1...count).map { "($\(2 * $0), $\(2 * $0 + 1))" }.joined(separator: ", ")
        return """
            UPDATE todolog_messages SET message = new.message FROM (VALUES \(pairs)) AS new (sequence, message)
            WHERE log = $1 AND todolog_messages.sequence = new.sequence
            """
    }

    /// Its commit would otherwise wait for that of any other notice, and so for a standby.
    static let notify = "SELECT set_config('lock_timeout', '400ms', true), pg_notify($2, $3)"

    // MARK: Notes and leases

    static let noteNames = "SELECT name FROM todolog_notes WHERE log = $1"
    static let note = "SELECT note FROM todolog_notes WHERE log = $1 AND name = $2"
    static let removeNote = "DELETE FROM todolog_notes WHERE log = $1 AND name = $2 AND \(safely)"
    static let setNote = """
        INSERT INTO todolog_notes SELECT $1, $2, $3 WHERE \(safely)
        ON CONFLICT (log, name) DO UPDATE SET note = excluded.note RETURNING true
        """

    /// Gives `$2` to the holder `$3` for `$4` microseconds. It gives a row if it did.
    static let lease = """
        INSERT INTO todolog_leases AS old SELECT $1, $2, $3, now() + $4 * interval '1 microsecond' WHERE \(safely)
        ON CONFLICT (log, name) DO UPDATE SET holder = excluded.holder, until = excluded.until
        WHERE old.holder = excluded.holder OR old.until <= now() RETURNING true
        """
}
