import EventFormats
import EventStoreCommandLine
import EventStoreEncryption

extension Option {
    static let keyFile = Option(
        "key-file", "FILE",
        help: "The key of an encrypted store (default $TODOLOG_KEY_FILE; or set $TODOLOG_PASSPHRASE)")
}

extension Arguments {
    /// A key file may be a pipe, which can be read only once.
    private static let readKey = Guarded<EncryptionKey?>(nil)

    /// The key that `--key-file` or the environment gives, if there is one.
    func key() throws -> EncryptionKey? {
        try Self.readKey.withLock { key in
            key = try key ?? value(.keyFile).map(EncryptionKey.init(contentsOfFile:)) ?? Self.keyInEnvironment()
            return key
        }
    }

    private static func keyInEnvironment() throws -> EncryptionKey? {
        let names = ["TODOLOG_KEY_FILE", "TODOLOG_PASSPHRASE"]
        switch (Environment[names[0]], Environment[names[1]]) {
        case (let path?, nil): return try EncryptionKey(contentsOfFile: path)
        case (nil, let passphrase?): return try EncryptionKey(typed: passphrase)
        case (_?, _?): throw Failure("both $\(names[0]) and $\(names[1]) are set; unset one")
        case (nil, nil):
            // That is what a missing secret looks like in a script, and a new store would be plain.
            guard let empty = names.first(where: Environment.isSet) else { return nil }
            throw Failure("$\(empty) is empty; give it a value, or unset it")
        }
    }
}

extension EncryptionKey {
    /// Bytes that are no UTF-8 have all become one character by now, which would make different passphrases the same.
    init(typed passphrase: String) throws {
        guard !passphrase.unicodeScalars.contains("\u{FFFD}") else {
            throw Failure("the passphrase is not valid UTF-8")
        }
        try self.init(passphrase: passphrase)
    }

    /// Asks twice, since nothing opens a store whose passphrase was mistyped. Nil unless somebody is at a terminal.
    static func askForNew() throws -> EncryptionKey? {
        guard let first = Console.askSecret("New passphrase: ") else { return nil }
        let key = try EncryptionKey(typed: first)
        guard Console.askSecret("The same again: ") == first else {
            throw Failure("the two passphrases differ; nothing was changed")
        }
        return key
    }
}

/// Runs work that opens a store. If that needs a passphrase and was given no key, a terminal is asked for one.
func askingForPassphrase<Result>(of path: String, key: EncryptionKey?, _ work: (EncryptionKey?) throws -> Result) throws
    -> Result
{
    do {
        return try work(key)
    } catch let error as EventStoreError where error.remedy == .givePassphrase {
        guard let typed = Console.askSecret("Passphrase for \(path): ") else { throw error }
        return try work(EncryptionKey(typed: typed))
    }
}
