//! A room that has each ticket checked on another thread, and answers when that is done.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use muster::server::{OpenError, Room};
use muster::{Application, ApplicationId, Event, Grant, Protocol, Session, Settings};

use crate::tokens::{ServiceKey, account_of};

/// The account of an application, if its ticket is good.
type Verdict = (ApplicationId, Option<String>);

pub fn protocol() -> Protocol {
    Protocol::new("muster-tickets")
}

/// Checks tickets for every room. A real game might also ask its database here.
#[derive(Clone)]
pub struct Checker(Sender<(Box<Application>, Sender<Verdict>)>);

impl Checker {
    pub fn start(service: ServiceKey) -> Self {
        let (checker, applications) = channel::<(Box<Application>, Sender<Verdict>)>();
        thread::spawn(move || {
            for (application, room) in applications {
                let account = account_of(&application.credentials, application.key, &service);
                // The room may have closed meanwhile.
                let _ = room.send((application.id, account));
            }
        });
        Self(checker)
    }
}

pub struct Club {
    session: Session,
    checker: Checker,
    verdicts: (Sender<Verdict>, Receiver<Verdict>),
}

impl Club {
    pub fn open(settings: Settings, checker: Checker) -> Result<Self, OpenError> {
        let session = Session::host(&protocol(), settings.deferred_admission(true))?;
        Ok(Self {
            session,
            checker,
            verdicts: channel(),
        })
    }
}

impl Room for Club {
    fn session(&mut self) -> &mut Session {
        &mut self.session
    }

    fn frame(&mut self) {
        self.session.update();
        while let Some(event) = self.session.next_event() {
            match event {
                // With no checker, the applicant is refused after 30 s.
                Event::Applied(application) => {
                    _ = self.checker.0.send((application, self.verdicts.0.clone()))
                }
                Event::Leaving(leaver) => {
                    println!("Server: {:?} has left", leaver.account.unwrap_or_default())
                }
                _ => {}
            }
        }
        if let Some(mut host) = self.session.as_host() {
            for (id, account) in self.verdicts.1.try_iter() {
                if account.is_none_or(|it| host.admit(id, Grant::new().account(it)).is_err()) {
                    host.refuse(id, "sign in again");
                }
            }
        }
        while self.session.next_tick().is_some() {}
    }
}
