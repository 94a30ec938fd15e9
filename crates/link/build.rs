//! Compiles the `.proto` service in Rust, so that no `protoc` is needed.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let descriptors = protox::compile(["relay.proto"], ["proto"])?;
    tonic_prost_build::configure()
        .build_transport(false)
        .codec_path("crate::codec::Codec")
        .bytes(".chisu.v1.PutBlobRequest.data")
        .bytes(".chisu.v1.GetBlobReply.data")
        .skip_debug([".chisu.v1.RedeemRequest", ".chisu.v1.PartialKey", ".chisu.v1.RedeemReply"])
        .skip_debug([".chisu.v1.HelloRequest"])
        .compile_fds(descriptors)?;
    Ok(())
}
