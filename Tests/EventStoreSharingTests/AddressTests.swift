import EventStore
import EventStorePostgres
import Testing

/// None of these connects.
struct AddressTests {
    @Test(arguments: [
        ("postgres://db.invalid/shop?log=a", "postgres://db.invalid/shop?log=a"),
        (
            "postgresql://u:sesame@db.invalid:5/shop?sslmode=require&log=a-B_1",
            "postgresql://u@db.invalid:5/shop?log=a-B_1"
        ),
        ("postgres://u:se?sa:me@[::1]:5,db.invalid/shop?log=a", "postgres://u@[::1]:5,db.invalid/shop?log=a"),
        ("postgres:///shop?log=a&password=sesame&host=/nowhere", "postgres:///shop?log=a"),
    ])
    func itsNameHasNoPassword(address: String, name: String) throws {
        let log = try PostgresLog(address)
        #expect(log.name == name)
        var dumped = ""
        dump(log, to: &dumped)
        #expect(dumped.firstRange(of: "sesame") == nil)
    }

    @Test(arguments: [
        "postgres://u:sesame@db.invalid/shop", "postgres://u:sesame@db.invalid/shop?log=",
        "postgres://u:sesame@db.invalid/shop?log=a&log=b", "postgres://u:sesame@db.invalid/shop?log=a'b",
        "postgres://u:open@sesame@db.invalid/shop?log=a", "postgres://u:sesame/x@db.invalid/shop?log=a",
        "postgres://u:12/sesame@db.invalid/shop?log=a", "postgres://u:sesame%zz@db.invalid/shop?log=a",
        "postgres://db.invalid/shop?log=a&password=open&sesame", "postgres://db.invalid?password=sesame@x&log=a",
        "host=db.invalid password=sesame",
    ])
    func aMistakeIsRefusedWithoutQuotingIt(address: String) throws {
        let error = try #require(throws: EventStoreError.self) { try PostgresLog(address) }
        #expect(error.kind == .invalidInput)
        #expect(error.message.firstRange(of: "sesame") == nil)
    }
}
