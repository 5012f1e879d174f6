import EventFormats
import EventStoreCommandLine
import EventStoreEncryption

extension Option {
    static let keyFile = Option(
        "key-file", "FILE",
        help: "The key of an encrypted store (default $TODOLOG_KEY_FILE; or set $TODOLOG_PASSPHRASE)")
}

extension Arguments {
    /// The key that `--key-file` or the environment gives, if there is one.
    func key() throws -> EncryptionKey? {
        if let path = value(.keyFile) { return try EncryptionKey(contentsOfFile: path) }
        let passphrase = Environment["TODOLOG_PASSPHRASE"]
        guard let path = Environment["TODOLOG_KEY_FILE"] else { return try passphrase.map(EncryptionKey.init(typed:)) }
        guard passphrase == nil else {
            throw Failure("both $TODOLOG_KEY_FILE and $TODOLOG_PASSPHRASE are set; unset one")
        }
        return try EncryptionKey(contentsOfFile: path)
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
