//! The service's calls as two enums, so that a transport or a relay handles them in one place.

use tonic::Status;

use crate::line::Channel;
use crate::proto::relay_client::RelayClient;
use crate::proto::{self, relay_server};
use crate::server::{Service, Session};

/// A request message, tied to its reply's type.
pub trait Call: Into<Request> {
    /// What the relay answers.
    type Reply;

    /// The answer, if `reply` is one to this call.
    fn reply(reply: Reply) -> Option<Self::Reply>;
}

macro_rules! calls {
    ($($variant:ident $method:ident($request:ident) -> $reply:ident;)+) => {
        /// Any call. It has no `Debug`, because some calls hold secrets.
        #[derive(Clone)]
        #[allow(missing_docs)]
        pub enum Request {
            $($variant(proto::$request)),+
        }

        /// Any answer.
        #[derive(Clone)]
        #[allow(missing_docs)]
        pub enum Reply {
            $($variant(proto::$reply)),+
        }

        impl Request {
            /// The call's name, in lower case.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => stringify!($method)),+
                }
            }

            /// The bytes that it takes on the wire.
            pub fn size(&self) -> usize {
                match self {
                    $(Self::$variant(request) => prost::Message::encoded_len(request)),+
                }
            }
        }

        $(
            impl From<proto::$request> for Request {
                fn from(request: proto::$request) -> Self {
                    Self::$variant(request)
                }
            }

            impl Call for proto::$request {
                type Reply = proto::$reply;

                fn reply(reply: Reply) -> Option<Self::Reply> {
                    match reply {
                        Reply::$variant(reply) => Some(reply),
                        _ => None,
                    }
                }
            }
        )+

        pub(crate) async fn send(
            mut client: RelayClient<Channel>,
            request: Request,
        ) -> Result<Reply, Status> {
            Ok(match request {
                $(Request::$variant(request) => {
                    Reply::$variant(client.$method(request).await?.into_inner())
                })+
            })
        }

        #[tonic::async_trait]
        impl<S: Session> relay_server::Relay for Service<S> {
            $(
                async fn $method(
                    &self,
                    request: tonic::Request<proto::$request>,
                ) -> Result<tonic::Response<proto::$reply>, Status> {
                    self.answer(request.into_inner()).await
                }
            )+
        }
    };
}

calls! {
    Redeem redeem(RedeemRequest) -> RedeemReply;
    Meet meet(MeetRequest) -> MeetReply;
    Hello hello(HelloRequest) -> HelloReply;
    Publish publish(PublishRequest) -> Done;
    Invite invite(InviteRequest) -> InviteReply;
    Lookup lookup(LookupRequest) -> LookupReply;
    Find find(FindRequest) -> FindReply;
    Claim claim(ClaimRequest) -> ClaimReply;
    Submit submit(SubmitRequest) -> SubmitReply;
    Fetch fetch(FetchRequest) -> FetchReply;
    Wait wait(WaitRequest) -> Done;
    WriteSlot write_slot(WriteSlotRequest) -> Slot;
    ReadSlot read_slot(ReadSlotRequest) -> Slot;
    PutBlob put_blob(PutBlobRequest) -> PutBlobReply;
    GetBlob get_blob(GetBlobRequest) -> GetBlobReply;
    KeepBackup keep_backup(KeepBackupRequest) -> Done;
    CheckPartners check_partners(CheckPartnersRequest) -> Done;
    Greet greet(GreetRequest) -> Done;
    Forward forward(ForwardRequest) -> Done;
    Changes changes(ChangesRequest) -> ChangesReply;
}
