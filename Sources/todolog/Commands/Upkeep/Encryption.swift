import EventFormats
import EventStoreCommandLine
import EventStoreEncryption

extension Command {
    static let keygen = Command(
        name: "keygen",
        summary: "Write a new random key to a file",
        operands: Operands("FILE", completion: .files),
        details: """
            Only its owner can read FILE, which must be new. Keep it apart from the store and its backups, and keep a copy: \
            nothing opens a store whose key is lost.
            """,
        examples: [Example("An encrypted store", "todolog keygen ~/log.key && export TODOLOG_KEY_FILE=~/log.key")]
    ) { call in
        let path = call.arguments.operands[0]
        guard path != "-" else { throw Failure("a key is never printed; name a file") }
        try EncryptionKey.generate(at: path)
        try call.report(["file": JSON(path)], or: "Wrote a new key to \(path.escapingControls).")
        return .done
    }

    static let encrypt = Command(
        name: "encrypt",
        summary: "Encrypt the store in place",
        details: """
            It takes the key that every command does, or asks a terminal for a new passphrase. If it is interrupted, run it \
            again. Backups, archives and mirrors that were made before stay plain. Programs that have the store open stop, \
            and damaged bytes in set-aside are deleted.
            """,
        examples: [Example("With a key file", "todolog keygen log.key && todolog encrypt --key-file log.key")]
    ) { try Conversion($0, toEncrypted: true).run() }

    static let decrypt = Command(
        name: "decrypt",
        summary: "Make an encrypted store plain, in place",
        details:
            "If it is interrupted, run it again. Programs that have the store open stop, and damaged bytes in set-aside are deleted.",
        examples: [Example("With a key file", "todolog decrypt --key-file log.key")]
    ) { try Conversion($0, toEncrypted: false).run() }

    static let rekey = Command(
        name: "rekey",
        summary: "Change the key or the passphrase of an encrypted store",
        details: """
            It rewrites no event. Without --new-key-file it takes $TODOLOG_NEW_PASSPHRASE, or asks a terminal. If it is \
            interrupted, run it again. Backups and archives that were made before keep the old key. On a shared log, run it \
            on each machine. Programs that have the store open stop, and damaged bytes in set-aside are deleted.
            """,
        options: [.newKeyFile],
        examples: [
            Example("To a new key", "todolog keygen new.key && todolog rekey --key-file log.key --new-key-file new.key")
        ]
    ) { call in
        let given =
            try call.arguments.value(.newKeyFile).map(EncryptionKey.init(contentsOfFile:))
            ?? Environment["TODOLOG_NEW_PASSPHRASE"].map(EncryptionKey.init(typed:))
        var location = try StoreLocation(call.arguments)
        if let given, location.key?.isSame(as: given) == true {
            throw Failure("the new key is the same as the old one")
        }
        let store: Store
        do {
            store = try call.store { try location.open(for: .connected) }
        } catch let error as EventStoreError where error.kind == .wrongKey && given != nil {
            // An earlier run may have got past its turn. Its work is then finished, as by any write.
            location.key = given
            guard let done = try? call.store(openedBy: { try location.open(for: .connected) }) else { throw error }
            try done.finishAlteration()
            try call.report(["changed": false], or: "The store already has the new key.")
            return .done
        }
        guard let key = try given ?? (store.isEncrypted ? EncryptionKey.askForNew() : nil) else {
            throw Failure(
                store.isEncrypted
                    ? "rekey needs --new-key-file, $TODOLOG_NEW_PASSPHRASE or a terminal"
                    : "the store has no key to change; run `todolog encrypt`")
        }
        try Progress.show("Changing the key") { _ in try call.withoutStopping { try store.rekey(to: key) } }
        try call.report(["changed": true], or: "Changed the key. Earlier backups and archives keep the old one.")
        return .done
    }
}

extension Option {
    fileprivate static let newKeyFile = Option("new-key-file", "FILE", help: "The new key")
}

extension Invocation {
    fileprivate func report(_ json: JSON, or sentence: String) throws {
        try wantsJSON ? output.line(json: json) : output.line(sentence)
    }
}

private struct Conversion {
    private let call: Invocation
    private let toEncrypted: Bool
    private var location: StoreLocation

    init(_ call: Invocation, toEncrypted: Bool) throws {
        self.call = call
        self.toEncrypted = toEncrypted
        location = try StoreLocation(call.arguments)
        guard location.cluster == nil else {
            throw Failure(
                "a shared log is encrypted from its first commit or not at all; copy its events into a new one")
        }
        if location.key == nil { location.key = try keyFromTerminal() }
    }

    func run() throws -> ExitCode {
        // Without a key, the store has just been found to be plain.
        let hasChanged =
            try location.key != nil
            && Progress.show(toEncrypted ? "Encrypting" : "Decrypting") { progress in
                try Store.convert(at: location.path, toEncrypted: toEncrypted, options: location.options) {
                    progress.update(done: Int($0 * 100), of: 100)
                }
            }
        if hasChanged, toEncrypted { try warnOfPlainCopies() }
        let state = toEncrypted ? "encrypted" : "plain"
        try call.report(
            ["changed": hasChanged ? true : false], or: "The store is \(hasChanged ? "now" : "already") \(state).")
        return .done
    }

    /// The passphrase of an encrypted store, or a new one for a store that is to be encrypted.
    private func keyFromTerminal() throws -> EncryptionKey? {
        let present = try askingForPassphrase(of: location.path, key: nil) { key in
            var options = location.options
            options.key = key
            options.create = false
            options.isReadOnly = true
            try Store.open(at: location.path, options: options).close()
            return key
        }
        guard present == nil, toEncrypted else { return present }
        guard let key = try EncryptionKey.askForNew() else {
            throw Failure(
                "encrypt needs --key-file, $TODOLOG_KEY_FILE, $TODOLOG_PASSPHRASE or a terminal; `todolog keygen` makes a key"
            )
        }
        return key
    }

    private func warnOfPlainCopies() throws {
        let log = EventLog(try call.store { try location.open(for: .existing) })
        for copy in try Executor.wait(for: { try await log.dependants() }) where copy.kind == .readModel {
            Console.warn("\(copy.name) is still plain text; delete its file unless that is intended")
        }
    }
}
