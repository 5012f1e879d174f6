import EventFormats
import EventStore
import EventStoreCommandLine
import EventStoreJetStream
import EventStorePostgres

extension Option {
    static let cluster = Option(
        "cluster", "URL",
        help:
            "Make the store a cache of postgres://USER@HOST/DB?log=NAME or nats://HOST/NAME (default $TODOLOG_CLUSTER)")
}

/// A shared log, as the command's user names it.
struct NamedCluster: CustomStringConvertible {
    /// Without any password.
    let description: String
    /// The name of its cache's folder, unless the user has chosen one.
    let cacheName: String
    /// What a replica remembers.
    private let addressWithoutPasswords: String
    private let makeLog: () throws -> any SharedLog
    private var timeout: Duration?

    init(_ address: String) throws {
        if PostgresLog.takes(address) {
            let log = try PostgresLog(address)
            description = log.name
            addressWithoutPasswords = log.addressWithoutPasswords
            // A log keeps its name when it moves in from JetStream.
            cacheName = log.shortName + ".postgres"
            makeLog = { try PostgresLog(address) }
        } else if address.hasPrefix("nats://") || address.hasPrefix("tls://") {
            var cluster = try Cluster(address)
            cluster.credentialsFile = Environment["TODOLOG_CLUSTER_CREDS"]
            cluster.certificateAuthorityFile = Environment["TODOLOG_CLUSTER_CA"]
            cluster.certificateFile = Environment["TODOLOG_CLUSTER_CERT"]
            cluster.keyFile = Environment["TODOLOG_CLUSTER_KEY"]
            description = cluster.description
            addressWithoutPasswords = cluster.address.withoutLogin
            cacheName = cluster.address.name
            makeLog = cluster.log
        } else {
            throw Failure(
                "the cluster's address has no postgres://, nats:// or tls://; write it as "
                    + "postgres://USER@HOST/DATABASE?log=NAME or nats://HOST:PORT[,HOST:PORT…]/NAME")
        }
        if let text = Environment["TODOLOG_CLUSTER_TIMEOUT"] {
            guard let timeout = try? Duration(parsing: text), timeout > .zero else {
                throw Failure("$TODOLOG_CLUSTER_TIMEOUT must be a duration such as 30s, not '\(text)'")
            }
            self.timeout = timeout
        }
    }

    func sharing() throws -> Sharing {
        var sharing = Sharing(try makeLog())
        sharing.timeout = timeout ?? sharing.timeout
        sharing.address = addressWithoutPasswords
        return sharing
    }
}

extension Arguments {
    /// The shared log named by `--cluster` or `$TODOLOG_CLUSTER`, if there is one.
    func cluster() throws -> NamedCluster? {
        try (value(.cluster) ?? Environment["TODOLOG_CLUSTER"]).map(NamedCluster.init)
    }
}
