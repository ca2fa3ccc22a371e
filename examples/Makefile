# Converts every net of a folder. Only what is out of date is rebuilt, and `make -j` is safe.
#
#   make -f examples/Makefile NETS=my/nets OUT=build coreml onnx
#   make -f examples/Makefile NETS=my/nets OPTIONS="--compress auto" swift
#
# a.pb.gz becomes a.onnx; any other name is kept whole, as in b.pt.onnx. `swift` writes one package of all nets.

NETS ?= $(dir $(lastword $(MAKEFILE_LIST)))
OUT ?= build
NETCONV ?= netconv
OPTIONS ?=
PACKAGE ?= ChessNets

# make goes by names, and cannot work with one that has a space or a bracket in it. Such files are named below.
# The training server names a net after its hash.
net_name := ^([A-Za-z0-9_][A-Za-z0-9_.+@-]*\.(pb|gz|pt|safetensors)|[0-9a-f]{32,})$$
no_net := /$$|^Makefile$$|\.(py|md|pgn|onnx|onnx\.pb\.gz|keras)$$
files := ls -p '$(NETS)' | grep -Ev '$(no_net)'
nets := $(shell $(files) | LC_ALL=C grep -E '$(net_name)')
left_out := $(shell $(files) | LC_ALL=C grep -Ev '$(net_name)' | LC_ALL=C tr '\001-\011\013-\037' '?' | sed 's/.*/"&"/')

$(if $(left_out),$(warning leaving out $(left_out); to convert a net among these, rename it, or give netconv the folder))
names := $(addprefix $(OUT)/,$(patsubst %.pb.gz,%,$(or $(nets),$(error no nets in $(NETS)))))

.PHONY: all coreml onnx wrap savedmodel keras swift FORCE
all: coreml onnx wrap savedmodel keras

# Once OPTIONS has been used, a file remembers it for each command, so that other options rebuild the outputs.
options_of = $(if $(OPTIONS)$(wildcard $(OUT)/.options-$(1)),$(OUT)/.options-$(1))
.PRECIOUS: $(OUT)/.options-%
$(OUT)/.options-%: FORCE
	@mkdir -p $(OUT); printf '%s\n' $(OPTIONS) | cmp -s - $@ || printf '%s\n' $(OPTIONS) > $@

swift: $(OUT)/$(PACKAGE)
.PRECIOUS: $(OUT)/$(PACKAGE)
$(OUT)/$(PACKAGE): $(addprefix $(NETS)/,$(nets)) $(call options_of,swift)
	$(NETCONV) swift --quiet $(OPTIONS) $(addprefix $(NETS)/,$(nets)) -o $@

# $(1) is the command, $(2) its suffix, and $(3) the nets that it cannot take. netconv replaces an output only
# with a whole one, so make has nothing to delete after Ctrl-C.
define rules
$(1): $(addsuffix $(2),$(filter-out $(3),$(names)))
.PRECIOUS: $(OUT)/%$(2)
$(OUT)/%$(2): $(NETS)/%.pb.gz $(call options_of,$(1))
	$(NETCONV) $(1) --quiet $$(OPTIONS) $$< -o $$@
$(OUT)/%$(2): $(NETS)/% $(call options_of,$(1))
	$(NETCONV) $(1) --quiet $$(OPTIONS) $$< -o $$@
endef

$(eval $(call rules,coreml,.mlpackage))
$(eval $(call rules,onnx,.onnx))
$(eval $(call rules,wrap,.onnx.pb.gz,%.pt %.safetensors)) # Lc0 cannot play a Maia-3.
$(eval $(call rules,savedmodel,.savedmodel))
$(eval $(call rules,keras,.keras))
