# Converts every net of a folder. Only what is out of date is rebuilt, and `make -j` is safe.
#
#   make -f examples/Makefile NETS=my/nets OUT=build coreml onnx
#
# a.pb.gz becomes a.onnx; any other name is kept whole, as in b.txt.gz.onnx.

NETS ?= $(dir $(lastword $(MAKEFILE_LIST)))
OUT ?= build
NETCONV ?= netconv

# make goes by names, and cannot work with one that has a space or a bracket in it. Such files are named below.
# The training server names a net after its hash.
net_name := ^([A-Za-z0-9_][A-Za-z0-9_.+@-]*\.(pb|gz)|[0-9a-f]{32,})$$
no_net := /$$|^Makefile$$|\.(py|md|onnx|onnx\.pb\.gz|keras)$$
files := ls -p '$(NETS)' | grep -Ev '$(no_net)'
nets := $(shell $(files) | LC_ALL=C grep -E '$(net_name)')
left_out := $(shell $(files) | LC_ALL=C grep -Ev '$(net_name)' | LC_ALL=C tr '\001-\011\013-\037' '?' | sed 's/.*/"&"/')

$(if $(left_out),$(warning leaving out $(left_out); to convert a net among these, rename it, or give netconv the folder))
names := $(addprefix $(OUT)/,$(patsubst %.pb.gz,%,$(or $(nets),$(error no nets in $(NETS)))))

.PHONY: all coreml onnx wrap savedmodel keras
all: coreml onnx wrap savedmodel keras

# $(1) is the command and $(2) its suffix. netconv replaces an output only with a whole one, so make has nothing
# to delete after Ctrl-C.
define rules
$(1): $(names:=$(2))
.PRECIOUS: $(OUT)/%$(2)
$(OUT)/%$(2): $(NETS)/%.pb.gz
	$(NETCONV) $(1) --quiet $$< -o $$@
$(OUT)/%$(2): $(NETS)/%
	$(NETCONV) $(1) --quiet $$< -o $$@
endef

$(eval $(call rules,coreml,.mlpackage))
$(eval $(call rules,onnx,.onnx))
$(eval $(call rules,wrap,.onnx.pb.gz))
$(eval $(call rules,savedmodel,.savedmodel))
$(eval $(call rules,keras,.keras))
